package metastore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/accrue-stream/accrue/internal/kerberos"
)

// The kinds of message in Thrift's SASL negotiation. The others are refusals.
const (
	saslStart    = 1
	saslContinue = 2
	saslComplete = 5
)

// challengeBytesMax is far above any Kerberos message.
const challengeBytesMax = 1 << 20

var errLoginRefused = errors.New("refused the Kerberos login")

// saslStream is a connection after its login. Each write is one frame.
type saslStream struct {
	conn    io.ReadWriter
	session *kerberos.Session
	unread  bytes.Reader
}

// logIn runs Thrift's SASL negotiation. answer starts as the session's first message.
func logIn(conn io.ReadWriter, session *kerberos.Session, answer []byte) (*saslStream, error) {
	if err := writeFrame(conn, []byte{saslStart}, []byte("GSSAPI")); err != nil {
		return nil, err
	}
	for {
		kind := []byte{saslContinue}
		if session.Done() {
			kind[0] = saslComplete
		}
		if err := writeFrame(conn, kind, answer); err != nil {
			return nil, err
		}
		if _, err := io.ReadFull(conn, kind); err != nil {
			return nil, err
		}
		challenge, err := readFrame(conn, challengeBytesMax)
		switch {
		case err != nil:
			return nil, err
		case kind[0] == saslComplete && session.Done():
			return &saslStream{conn: conn, session: session}, nil
		case kind[0] != saslContinue || session.Done():
			return nil, fmt.Errorf("%w (%.200q)", errLoginRefused, challenge)
		}
		answer, err = session.Next(challenge)
		if err != nil {
			return nil, err
		}
	}
}

func writeFrame(w io.Writer, prefix, content []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(prefix, uint32(len(content))), content...))
	return err
}

func readFrame(r io.Reader, bytesMax uint32) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > bytesMax {
		return nil, fmt.Errorf("it announces a message of %d bytes", size)
	}
	content := make([]byte, size)
	_, err := io.ReadFull(r, content)
	return content, err
}

func (s *saslStream) Write(p []byte) (_ int, err error) {
	content := p
	if s.session.Protects() {
		content, err = s.session.Wrap(p)
	}
	if err == nil {
		err = writeFrame(s.conn, nil, content)
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *saslStream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		content, err := readFrame(s.conn, replyBytesMax)
		if err == nil && s.session.Protects() {
			content, err = s.session.Unwrap(content)
		}
		if err != nil {
			return 0, err
		}
		s.unread.Reset(content)
	}
	return s.unread.Read(p)
}
