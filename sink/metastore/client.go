package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/kerberos"
	"github.com/accrue-stream/accrue/sink/ddl"
)

// replyBytesMax is room for a batch of partitions with thousands of columns each.
const replyBytesMax = 128 << 20

// Thrift is a metastore that is reached through its own protocol, without TLS.
type Thrift struct {
	addresses []string
	tickets   *kerberos.Tickets // nil without Kerberos
	// last is the address that answered last, which is tried first.
	last                      int
	user                      string
	greetTimeout, callTimeout time.Duration
	// checksSwaps says that the metastore has been seen to refuse a stale Swap.
	checksSwaps bool
}

// NewThrift takes the host:port addresses of one metastore, and a login that may be nil. It connects to none yet.
func NewThrift(addresses []string, login *config.Kerberos) *Thrift {
	name := os.Getenv("HADOOP_USER_NAME")
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	m := &Thrift{addresses: addresses, user: cmp.Or(name, "accrue"), greetTimeout: 5 * time.Second, callTimeout: 2 * time.Minute}
	if login != nil {
		m.tickets = kerberos.For(*login)
	}
	return m
}

// session is one connection, about one table. Connections are not kept between flushes, so none is ever stale.
type session struct {
	Table
	database, name, user string

	conn     net.Conn
	limit    io.LimitedReader
	protocol *thrift.TBinaryProtocol
	timeout  time.Duration
	sequence int32
}

// withSession runs do on the first address that answers.
func (m *Thrift) withSession(ctx context.Context, t Table, do func(*session) error) error {
	var failures []string
	for i := range m.addresses {
		at := (m.last + i) % len(m.addresses)
		s, err := m.connect(ctx, m.addresses[at], t)
		if err != nil {
			failures = append(failures, err.Error())
			continue
		}
		err = do(s)
		_ = s.conn.Close() // every reply has been read
		m.last = at
		if err == nil || errors.Is(err, ErrRefused) {
			return err
		}
		m.last++
		return fmt.Errorf("the table %s in the metastore at %s: %w", t.Name, m.addresses[at], err)
	}
	return fmt.Errorf("cannot reach the metastore: %s", strings.Join(failures, "; "))
}

func (m *Thrift) connect(ctx context.Context, address string, t Table) (*session, error) {
	conn, err := (&net.Dialer{Timeout: m.greetTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &session{Table: t, user: m.user, conn: conn, timeout: m.greetTimeout}
	s.database, s.name = ddl.SplitName(t.Name)
	if m.tickets != nil {
		err = s.greetWithKerberos(ctx, address, m.tickets)
	} else {
		err = s.greet(ctx, address)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	s.timeout = m.callTimeout
	return s, nil
}

func (s *session) speakOver(stream io.ReadWriter) {
	s.limit.R = stream
	s.protocol = thrift.NewTBinaryProtocolConf(thrift.NewStreamTransport(&s.limit, stream),
		&thrift.TConfiguration{MaxMessageSize: replyBytesMax, TBinaryStrictRead: new(true)})
}

// greet names the user as Hive's own client does, which shows whether a metastore is listening.
func (s *session) greet(ctx context.Context, address string) error {
	s.speakOver(s.conn)
	if _, err := s.call(ctx, "set_ugi", s.user, listOf([]string{})); err != nil {
		return fmt.Errorf("%s does not answer as a metastore (%w); if it needs Kerberos, set sink.metastore_kerberos, and for TLS use sink.sql_command", address, err)
	}
	return nil
}

func (s *session) greetWithKerberos(ctx context.Context, address string, tickets *kerberos.Tickets) error {
	host, _, _ := net.SplitHostPort(address) // it has been dialled
	login, first, err := tickets.Start(host)
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	if err := s.conn.SetDeadline(time.Now().Add(s.timeout)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()
	stream, err := logIn(s.conn, login, first)
	switch {
	case errors.Is(err, errLoginRefused):
		tickets.Forget()
		return fmt.Errorf("%s %w; check that sink.metastore_kerberos.service is its hive.metastore.kerberos.principal, "+
			"that its keytab is current, and that its clock agrees with this machine's", address, err)
	case err != nil:
		return fmt.Errorf("%s did not finish a Kerberos login (%w); if it needs none, remove sink.metastore_kerberos", address, cmp.Or(ctx.Err(), err))
	}
	s.user = login.User
	s.speakOver(stream)
	return nil
}

// exception is a failure that a Thrift method declares. Each method numbers its own.
type exception struct {
	method  string
	number  int16
	message string
}

func (t exception) Error() string { return fmt.Sprintf("%s failed: %s", t.method, t.message) }

func isException(err error, number int16) bool {
	t, ok := errors.AsType[exception](err)
	return ok && t.number == number
}

// call gives the reply, whose field 0 is the method's result.
func (s *session) call(ctx context.Context, method string, arguments ...any) (record, error) {
	reply, err := s.exchange(ctx, method, arguments)
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w", method, cmp.Or(ctx.Err(), err))
	}
	for number := range reply {
		if number != 0 {
			return nil, exception{method, number, get[string](get[record](reply, number), 1)}
		}
	}
	return reply, nil
}

func (s *session) exchange(ctx context.Context, method string, arguments []any) (record, error) {
	if err := s.conn.SetDeadline(time.Now().Add(s.timeout)); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()
	// Given a context with a deadline, Thrift would retry a read that has timed out.
	ctx = context.WithoutCancel(ctx)
	request := record{}
	for i, argument := range arguments {
		request[int16(i+1)] = argument
	}
	s.sequence++
	s.limit.N = replyBytesMax
	p := s.protocol
	if err := cmp.Or(p.WriteMessageBegin(ctx, method, thrift.CALL, s.sequence), write(ctx, p, request), p.Flush(ctx)); err != nil {
		return nil, err
	}
	_, kind, sequence, err := p.ReadMessageBegin(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := readRecord(ctx, p, 0)
	switch {
	case err != nil:
		return nil, err
	case kind == thrift.EXCEPTION:
		return nil, errors.New(get[string](reply, 1))
	case kind != thrift.REPLY || sequence != s.sequence:
		return nil, errors.New("the reply is to another call")
	}
	return reply, nil
}
