package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"

	kafkago "github.com/segmentio/kafka-go"
)

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func fatalf(format string, args ...any) error { return fatalError{fmt.Errorf(format, args...)} }

// IsFatal reports whether a failure is one that trying again will not fix.
func IsFatal(err error) bool { return errors.As(err, new(fatalError)) }

// loginError is a login that was refused or could not be put together. It stops a start, but not a running read:
// a secret may be in the middle of its rotation.
type loginError struct{ error }

func (e loginError) Unwrap() error { return e.error }

func isRefusedLogin(err error) bool { return errors.As(err, new(loginError)) }

// errNoLeader is what a partition gives during an election, while its replicas are down, or just after its deletion.
var errNoLeader = errors.New("the partition has no leader; check that its brokers are running and that the topic still exists")

// codeError turns the code in a response into an error about a subject, such as a partition, or nil.
func codeError(subject fmt.Stringer, code int16) error {
	switch err := kafkago.Error(code); err {
	case 0:
		return nil
	case kafkago.TopicAuthorizationFailed, kafkago.GroupAuthorizationFailed, kafkago.ClusterAuthorizationFailed:
		return fatalf("%s: Kafka refused access (%s); grant it to the user that accrue logs in as, with kafka-acls.sh or in its IAM policy", subject, err.Title())
	case kafkago.InvalidTopic, kafkago.UnsupportedVersion, kafkago.UnsupportedCompressionType, kafkago.PolicyViolation,
		kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge, kafkago.InvalidRecord, kafkago.InvalidTimestamp,
		kafkago.InvalidPartitionNumber, kafkago.InvalidReplicationFactor, kafkago.UnsupportedForMessageFormat:
		return fatalf("%s: %w", subject, err)
	default:
		return fmt.Errorf("%s: %w", subject, err)
	}
}

// withReason adds what the broker had to say, which often names the setting or the record that it refused.
func withReason(err error, reason *string) error {
	if err == nil || reason == nil || *reason == "" {
		return err
	}
	return fmt.Errorf("%w; the broker says: %.500s", err, *reason)
}

// isHangUp reports whether the other side closed the connection.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// named is a subject for codeError other than a partition, such as a topic or a group.
type named string

func (n named) String() string { return string(n) }

// explain says what a failed round trip means and what to do.
func (c *Client) explain(addr string, stage int32, err error) error {
	var network *net.OpError
	isNetwork := errors.As(err, &network)
	closed := isHangUp(err)
	silent := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	unreachable := isNetwork && network.Op == "dial" || !isNetwork && silent && stage == connecting
	kerberos, isKerberos := c.transport.SASL.(kerberosLogin)
	say := func(what, remedy string) error {
		return fmt.Errorf("the Kafka broker at %s %s (%w); %s", addr, what, err, remedy)
	}
	switch {
	case errors.As(err, new(issuerError)), isRefusedLogin(err), errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, kafkago.SASLAuthenticationFailed), closed && stage == loggingIn:
		if isKerberos {
			kerberos.tickets.Forget()
		}
		return loginError{say("refused the login", loginAdvice(c.settings.SASL))}
	case silent && isKerberos && kerberos.tickets.Waiting():
		return issuerError{errors.New("kafka.sasl: the Kerberos KDC does not answer; check its address in KRB5_CONFIG or /etc/krb5.conf, and the network")}
	case errors.Is(err, kafkago.UnsupportedSASLMechanism), errors.Is(err, kafkago.IllegalSASLState):
		return loginError{say("does not take this kind of login", "set kafka.sasl.mechanism to one that this listener offers, or remove kafka.sasl if it needs none")}
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return say("has a certificate that is not trusted", "give kafka.tls the authority that signed it, and the server name if that differs from the address")
	case isNetwork && network.Op == "remote error":
		return say("refused the TLS connection", "check that kafka.tls has a client certificate that the broker trusts")
	case unreachable && !slices.Contains(c.settings.Brokers, addr):
		return say("cannot be reached", "the cluster advertises this address, so check that the broker is running and that its advertised.listeners can be reached from here")
	case unreachable:
		return say("cannot be reached", "check that it is running, and that kafka.brokers has its host and port")
	case stage == connecting && c.settings.TLS != nil && (closed || silent || errors.As(err, new(tls.RecordHeaderError))):
		return say("did not complete a TLS connection", "unless it is restarting, check the client certificate, or remove kafka.tls if this port does not use TLS")
	case silent:
		return say("did not answer in time", "check the broker and the network")
	case closed && stage == connecting:
		return say("closed the connection at once", "unless it is restarting, this port needs TLS: add kafka.tls")
	case closed && c.settings.SASL == nil:
		return say("closed the connection", "unless it is restarting, it needs a login: add kafka.sasl")
	default:
		return fmt.Errorf("the Kafka broker at %s: %w", addr, err)
	}
}
