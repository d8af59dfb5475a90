package storage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	kerberos "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// loginError says that there is nothing to log in with. It hides its cause, which may be a missing file.
type loginError string

func (e loginError) Error() string {
	return "the cluster needs Kerberos, but " + string(e) + "; set KRB5_CLIENT_KTNAME to a keytab, or run kinit with KRB5CCNAME=FILE:PATH"
}

// logIn reads the keytab or the ticket cache anew, by the variables that MIT Kerberos uses.
func logIn() (*kerberos.Client, error) {
	settings, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, ignorable := errors.AsType[config.UnsupportedDirective](err); err != nil && !ignorable {
		return nil, loginError("KRB5_CONFIG cannot be read: " + err.Error())
	}
	if name := os.Getenv("KRB5_CLIENT_KTNAME"); name != "" {
		return logInWithKeytab(name, settings)
	}
	name := cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
	var cache credentials.CCache
	if err := readSecrets(name, cache.Unmarshal); err != nil {
		return nil, err
	}
	for _, ticket := range cache.GetEntries() {
		if ticket.EndTime.After(time.Now()) {
			client, err := kerberos.NewFromCCache(&cache, settings)
			if err != nil {
				return nil, loginError(fmt.Sprintf("%s cannot be used: %v", name, err))
			}
			return client, nil
		}
	}
	return nil, loginError("the tickets in " + name + " have expired")
}

func logInWithKeytab(name string, settings *config.Config) (*kerberos.Client, error) {
	keys := keytab.New()
	if err := readSecrets(name, keys.Unmarshal); err != nil {
		return nil, err
	}
	if len(keys.Entries) == 0 {
		return nil, loginError(name + " holds no key")
	}
	principal := keys.Entries[0].Principal
	// Active Directory does not answer the FAST negotiation.
	client := kerberos.NewWithKeytab(strings.Join(principal.Components, "/"), principal.Realm, keys, settings, kerberos.DisablePAFXFAST(true))
	if err := client.Login(); err != nil {
		return nil, fmt.Errorf("cannot log in to Kerberos as %s: %v", principal, err)
	}
	return client, nil
}

// readSecrets withholds what the parsers say, since they quote the file's bytes. They panic on a file that is cut off.
func readSecrets(name string, parse func([]byte) error) (err error) {
	content, err := os.ReadFile(strings.TrimPrefix(name, "FILE:"))
	if err != nil {
		return loginError(err.Error())
	}
	defer func() {
		if recover() != nil || err != nil {
			err = loginError(name + " is damaged, or is another kind of file")
		}
	}()
	return parse(content)
}
