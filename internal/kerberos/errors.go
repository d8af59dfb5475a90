package kerberos

import (
	"errors"
	"fmt"
	"strings"
)

// refusal is a failed login that retrying will not fix. It wraps no error, so that a missing keytab cannot pass for a missing table.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// IsRefusal tells a login that needs someone's attention from a KDC that is away for now.
func IsRefusal(err error) bool { return errors.As(err, new(refusal)) }

const (
	wrongKey  = "the keytab's key is not the one that the KDC has; export the keytab again, as a new password or another export outdates it"
	wrongTime = "this machine's clock is too far from the KDC's; synchronise them"
	noKDC     = "no KDC is known for the realm; add it under [realms] in KRB5_CONFIG or /etc/krb5.conf"
	noKeyType = "the keytab and the KDC have no type of key in common; export the keytab with AES keys"
)

// causes goes by gokrb5's wording, as it keeps no error codes.
var causes = []struct{ sign, meaning string }{
	{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know this principal; check its name and realm"},
	{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know this service principal; check the service setting, and that the server's address has the host name in its principal"},
	{"KDC_ERR_CLIENT_REVOKED", "the principal is locked or disabled"},
	{"KDC_ERR_NAME_EXP", "the principal has expired"},
	{"KDC_ERR_KEY_EXPIRED", "the principal's password has expired; renew it, and export the keytab again"},
	{"KRB_AP_ERR_SKEW", wrongTime},
	{"clock skew", wrongTime},
	{"KRB_AP_ERR_TKT_NYV", wrongTime},
	{"KRB_AP_ERR_TKT_EXPIRED", "the ticket has expired; run kinit again, or use a keytab"},
	{"no valid existing session", "the ticket has expired; run kinit again, or use a keytab"},
	{"KDC_ERR_ETYPE_NOSUPP", noKeyType},
	{"KDC_ERR_PREAUTH_FAILED", wrongKey},
	{"matching key not found", wrongKey},
	{"keytab incorrect", wrongKey},
	{"no KDCs defined", noKDC},
	{"any defined KDCs", noKDC},
}

// explain says why the KDC gave no ticket.
func explain(what string, err error) error {
	for _, cause := range causes {
		if strings.Contains(err.Error(), cause.sign) {
			return refusef("%s: %s (%s)", what, cause.meaning, cause.sign)
		}
	}
	if strings.Contains(err.Error(), "Networking_Error") {
		return fmt.Errorf("%s: the KDC cannot be reached (%v)", what, err)
	}
	return refusef("%s: %v", what, err)
}
