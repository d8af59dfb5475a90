package kafka

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/accrue-stream/accrue/internal/kerberos"
)

// kerberosLogin is GSSAPI, of RFC 4752.
type kerberosLogin struct{ tickets *kerberos.Tickets }

func (kerberosLogin) Name() string { return "GSSAPI" }

func (l kerberosLogin) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	noteLogin(ctx)
	session, first, err := l.tickets.Start(sasl.MetadataFromContext(ctx).Host)
	return kerberosSession{session}, first, kerberosError(err)
}

type kerberosSession struct{ session *kerberos.Session }

// Next reports that it is done one step late, since kafka-go would not send an answer that is returned together with true.
func (s kerberosSession) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if s.session.Done() {
		return true, nil, nil
	}
	answer, err := s.session.Next(challenge)
	return false, answer, kerberosError(err)
}

func kerberosError(err error) error {
	switch {
	case err == nil:
		return nil
	case kerberos.IsRefusal(err):
		return loginError{fmt.Errorf("kafka.sasl: %w", err)}
	}
	return issuerError{fmt.Errorf("kafka.sasl: %w", err)}
}
