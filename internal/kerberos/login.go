// Package kerberos logs in with a keytab or a ticket cache, and speaks SASL's GSSAPI mechanism with the tickets.
// gokrb5 talks to the KDC and does the cryptography. Errors name files and principals, and never quote a key.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	krb5conf "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// LogIn reads its files anew. Without a keytab it goes by MIT Kerberos' variables, and without a principal by the keytab's first.
// The client renews its tickets until it is destroyed.
func LogIn(keytabFile, principal string) (*client.Client, error) {
	settings, err := loadSettings(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	if name := cmp.Or(keytabFile, os.Getenv("KRB5_CLIENT_KTNAME")); name != "" {
		return logInWithKeytab(name, principal, settings)
	}
	c, err := logInWithTickets(cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid())), principal, settings)
	if err != nil {
		return nil, refusef("%v; set KRB5_CLIENT_KTNAME to a keytab, or run kinit with KRB5CCNAME=FILE:PATH", err)
	}
	return c, nil
}

// isNamed reports whether a principal has a name, given with or without its realm. The empty name matches any.
func isNamed(principal, name string) bool {
	withoutRealm, _, _ := strings.Cut(principal, "@")
	return name == "" || name == principal || name == withoutRealm
}

func logInWithTickets(name, principal string, settings *krb5conf.Config) (*client.Client, error) {
	var cache credentials.CCache
	if err := readSecrets(name, "ticket cache", cache.Unmarshal); err != nil {
		return nil, err
	}
	owner := cache.GetClientPrincipalName().PrincipalNameString() + "@" + cache.GetClientRealm()
	if !isNamed(owner, principal) {
		return nil, fmt.Errorf("the Kerberos tickets in %s are for %s, not %s", name, owner, principal)
	}
	if !slices.ContainsFunc(cache.GetEntries(), func(ticket *credentials.Credential) bool { return ticket.EndTime.After(time.Now()) }) {
		return nil, fmt.Errorf("the Kerberos tickets in %s have expired", name)
	}
	c, err := client.NewFromCCache(&cache, settings)
	if err != nil {
		return nil, fmt.Errorf("the Kerberos tickets in %s cannot be used: %v", name, err)
	}
	return c, nil
}

func logInWithKeytab(name, principal string, settings *krb5conf.Config) (*client.Client, error) {
	keys := keytab.New()
	if err := readSecrets(name, "keytab", keys.Unmarshal); err != nil {
		return nil, err
	}
	var held []string
	keyTypes := map[string][]int32{}
	for _, entry := range keys.Entries {
		owner := entry.Principal.String()
		if keyTypes[owner] == nil {
			held = append(held, owner)
		}
		keyTypes[owner] = append(keyTypes[owner], entry.Key.KeyType)
	}
	i := slices.IndexFunc(held, func(owner string) bool { return isNamed(owner, principal) })
	switch {
	case held == nil:
		return nil, refusef("the Kerberos keytab %s holds no key", name)
	case i < 0:
		return nil, refusef("the Kerberos keytab %s has no key for %s, only for %s", name, principal, strings.Join(held, ", "))
	}
	// The KDC takes the first type that suits it, so those in the keytab lead. The others may still serve for the session's key.
	inKeytab := slices.DeleteFunc(slices.Clone(encryptionTypes), func(t int32) bool { return !slices.Contains(keyTypes[held[i]], t) })
	others := slices.DeleteFunc(slices.Clone(encryptionTypes), func(t int32) bool { return slices.Contains(inKeytab, t) })
	settings.LibDefaults.DefaultTktEnctypeIDs = append(inKeytab, others...)
	user, realm, _ := strings.Cut(held[i], "@")
	// Active Directory does not answer the FAST negotiation.
	c := client.NewWithKeytab(user, realm, keys, settings, client.DisablePAFXFAST(true))
	if err := c.Login(); err != nil {
		return nil, explain(fmt.Sprintf("cannot log in to Kerberos as %s with %s", held[i], name), err)
	}
	return c, nil
}

// readSecrets withholds what the parsers say, since they quote the file's bytes.
func readSecrets(name, kind string, parse func([]byte) error) error {
	content, err := os.ReadFile(strings.TrimPrefix(name, "FILE:"))
	if err != nil {
		return refusef("cannot read the Kerberos %s: %v", kind, err)
	}
	if guard(func() error { return parse(content) }) != nil {
		return refusef("%s is damaged, or is not a Kerberos %s", name, kind)
	}
	return nil
}

// guard runs one of gokrb5's parsers, which panic on input that is cut off.
func guard(parse func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed")
		}
	}()
	return parse()
}
