package definition

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/redact"
	"github.com/accrue-stream/accrue/table/value"
)

type kafkaDoc struct {
	Brokers []text   `key:"brokers" required:"true" doc:"host:port addresses, as a list or with commas between."`
	Start   text     `key:"start" default:"earliest" doc:"Where a new table starts: earliest, latest or a time."`
	Group   text     `key:"group" doc:"The consumer group that offsets are reported to, for lag tools. Default: accrue- and the table's name."`
	TLS     *tlsDoc  `key:"tls" switch:"true" doc:"Encrypts connections: true, or settings."`
	SASL    *saslDoc `key:"sasl" doc:"The login."`
}

func (b *builder) kafka(doc *kafkaDoc) *config.Kafka {
	if doc == nil {
		return nil
	}
	kafka := &config.Kafka{
		Brokers: b.brokers(doc.Brokers),
		Start:   b.start(doc.Start),
		Group:   doc.Group.or(text{value: "accrue-" + b.table.Name}).value,
		TLS:     b.tls(doc.TLS),
		SASL:    b.sasl(doc.SASL),
	}
	if kafka.TLS == nil && kafka.SASL != nil && kafka.SASL.Mechanism == "aws_msk_iam" {
		kafka.TLS = &config.TLS{} // MSK accepts this login only over TLS
	}
	return kafka
}

func (b *builder) brokers(list []text) []string {
	var brokers []string
	for _, entry := range list {
		for broker := range strings.SplitSeq(entry.value, ",") {
			broker = strings.TrimSpace(broker)
			if !isHostPort(broker) {
				// The text is not shown, since a URL may hold a password.
				b.add(entry.line, "each broker needs the form host:port, as in localhost:9092, with no scheme or login")
			}
			brokers = append(brokers, broker)
		}
	}
	return brokers
}

func (b *builder) start(start text) int64 {
	switch {
	case strings.EqualFold(start.value, "earliest"), b.table.Zone == nil:
		return config.StartEarliest
	case strings.EqualFold(start.value, "latest"):
		return config.StartLatest
	}
	instant, err := (&value.Reader{Zone: b.table.Zone}).Time([]byte(start.value))
	if err != nil || instant == value.NoTime {
		b.add(start.line, "start must be earliest, latest or a time such as 2026-06-11 08:00:00, not %q", start.value)
	}
	return instant
}

type tlsDoc struct {
	Line       int
	CAFile     text `key:"ca_file" doc:"PEM certificates to trust. Default: the system's."`
	CertFile   text `key:"cert_file" doc:"The client's PEM certificate."`
	KeyFile    text `key:"key_file" doc:"The PEM key of the client's certificate."`
	ServerName text `key:"server_name" doc:"The name that the server's certificate must have. Default: the host's."`
}

func (b *builder) tls(doc *tlsDoc) *config.TLS {
	if doc == nil {
		return nil
	}
	if doc.CertFile.given() != doc.KeyFile.given() {
		b.add(doc.Line, "cert_file and key_file go together")
	}
	for key, file := range map[string]text{"ca_file": doc.CAFile, "cert_file": doc.CertFile, "key_file": doc.KeyFile} {
		// The second form is "-----BEGIN" in Base64, as a Kubernetes secret holds it.
		if strings.Contains(file.value, "-----BEGIN") || strings.HasPrefix(file.value, "LS0tLS1CRUdJTi") {
			b.add(file.line, "%s takes the path of a file, not the key itself", key)
		}
	}
	return &config.TLS{
		CAFile:     b.path("ca_file", doc.CAFile),
		CertFile:   b.path("cert_file", doc.CertFile),
		KeyFile:    b.path("key_file", doc.KeyFile),
		ServerName: doc.ServerName.value,
	}
}

type loginDoc struct {
	Line         int
	Username     text   `key:"username" doc:"The user's name."`
	Password     secret `key:"password" doc:"A variable, as \"${VAR}\", that holds the password."`
	PasswordFile text   `key:"password_file" doc:"A file that holds the password."`
}

func (doc *loginDoc) hasPassword() bool { return doc.Password.given() || doc.PasswordFile.given() }

type saslDoc struct {
	Mechanism text `key:"mechanism" required:"true" enum:"mechanism" doc:"How to log in."`
	loginDoc
	bearerDoc
	kerberosDoc
}

type kerberosDoc struct {
	Keytab    text `key:"keytab" doc:"The Kerberos keytab. Default: $KRB5_CLIENT_KTNAME, or else the ticket cache that kinit fills."`
	Principal text `key:"principal" doc:"Whom to log in to Kerberos as. Default: the keytab's first principal."`
	Service   text `key:"service" doc:"The server's Kerberos service name, or its whole principal with _HOST for its host. Default: kafka, or hive for a metastore."`
}

var servicePrincipal = regexp.MustCompile(`^[^/@\s]+(/[^/@\s]+)?(@[^/@\s]+)?$`)

func (b *builder) kerberos(doc *kerberosDoc, service string) config.Kerberos {
	if doc.Service.given() && !servicePrincipal.MatchString(doc.Service.value) {
		b.add(doc.Service.line, "service needs the form %s, or %[1]s/_HOST@REALM", service)
	}
	// Every keytab starts so in Base64, as a Kubernetes secret holds it.
	if strings.HasPrefix(doc.Keytab.value, "BQIAAA") {
		b.add(doc.Keytab.line, "keytab takes the path of a file, not the keys themselves")
	}
	doc.Keytab.value = strings.TrimPrefix(doc.Keytab.value, "FILE:")
	return config.Kerberos{Service: cmp.Or(doc.Service.value, service), Keytab: b.path("keytab", doc.Keytab), Principal: doc.Principal.value}
}

type bearerDoc struct {
	Token            secret `key:"token" doc:"A variable, as \"${VAR}\", that holds a bearer token."`
	TokenFile        text   `key:"token_file" doc:"A file that holds a bearer token."`
	TokenURL         text   `key:"token_url" doc:"Where client credentials are exchanged for a bearer token."`
	ClientID         text   `key:"client_id" doc:"The client's id at token_url."`
	ClientSecret     secret `key:"client_secret" doc:"A variable, as \"${VAR}\", that holds the client's secret."`
	ClientSecretFile text   `key:"client_secret_file" doc:"A file that holds the client's secret."`
	Scopes           []text `key:"scopes" doc:"The scopes to ask token_url for."`
}

func (b *builder) sasl(doc *saslDoc) *config.SASL {
	if doc == nil {
		return nil
	}
	hasBearer, isWhole := doc.check()
	mechanism := doc.Mechanism.value
	takesPassword := mechanism == "plain" || strings.HasPrefix(mechanism, "scram-")
	switch {
	case takesPassword && (!doc.Username.given() || !doc.hasPassword()):
		b.add(doc.Line, "%s needs a username, and a password or password_file that is not empty", mechanism)
	case mechanism != "oauthbearer" && hasBearer:
		b.add(doc.Line, "%s takes no token or client settings; those are for oauthbearer", mechanism)
	case mechanism != "gssapi" && (doc.Keytab.given() || doc.Principal.given() || doc.Service.given()):
		b.add(doc.Line, "%s takes no keytab, principal or service; those are for gssapi", mechanism)
	case !takesPassword && (doc.Username.given() || doc.hasPassword()):
		b.add(doc.Line, "%s takes no username or password%s", mechanism, insteadOfPassword[mechanism])
	case mechanism == "oauthbearer" && !isWhole:
		b.add(doc.Line, "oauthbearer needs %s", wholeBearer)
	}
	sasl := &config.SASL{
		Mechanism: mechanism,
		Username:  doc.Username.value,
		Password:  b.secret("password", doc.Password, doc.PasswordFile),
		Bearer:    b.bearer(&doc.bearerDoc),
	}
	if mechanism == "gssapi" {
		sasl.Kerberos = b.kerberos(&doc.kerberosDoc, "kafka")
	}
	return sasl
}

var insteadOfPassword = map[string]string{
	"gssapi":      "; give a keytab and its principal",
	"aws_msk_iam": "; it uses the credentials of the AWS tools, such as AWS_PROFILE or the machine's role",
}

const wholeBearer = "either a token or token_file, or else token_url, client_id and a client_secret or client_secret_file"

// check reports whether any of the settings is given, and whether they make up exactly one way to get a token.
func (doc *bearerDoc) check() (isGiven, isWhole bool) {
	hasToken := doc.Token.given() || doc.TokenFile.given()
	hasClientSecret := doc.ClientSecret.given() || doc.ClientSecretFile.given()
	anyOfClient := doc.TokenURL.given() || doc.ClientID.given() || hasClientSecret || doc.Scopes != nil
	allOfClient := doc.TokenURL.given() && doc.ClientID.given() && hasClientSecret
	return hasToken || anyOfClient, hasToken && !anyOfClient || !hasToken && allOfClient
}

func (b *builder) bearer(doc *bearerDoc) config.Bearer {
	return config.Bearer{
		Token:        b.secret("token", doc.Token, doc.TokenFile),
		TokenURL:     b.url("token_url", doc.TokenURL),
		ClientID:     doc.ClientID.value,
		ClientSecret: b.secret("client_secret", doc.ClientSecret, doc.ClientSecretFile),
		Scopes:       values(doc.Scopes),
	}
}

type registryDoc struct {
	URL text `key:"url" required:"true" doc:"The registry's http:// or https:// address."`
	loginDoc
	TLS *tlsDoc `key:"tls" switch:"true" doc:"Certificates for an https:// address."`
}

func (b *builder) registry(doc *registryDoc) *config.Registry {
	if doc == nil {
		return nil
	}
	if doc.Username.given() != doc.hasPassword() {
		b.add(doc.Line, "a username and a password or password_file go together")
	}
	if doc.TLS != nil && !strings.HasPrefix(strings.ToLower(doc.URL.value), "https://") {
		b.add(doc.TLS.Line, "tls needs a url that starts with https://")
	}
	return &config.Registry{
		URL:      b.url("url", doc.URL),
		Username: doc.Username.value,
		Password: b.secret("password", doc.Password, doc.PasswordFile),
		TLS:      b.tls(doc.TLS),
	}
}

func (b *builder) secret(key string, held secret, file text) config.Secret {
	if held.given() && file.given() {
		b.add(file.line, "give %s or %[1]s_file, not both", key)
	}
	return config.NewSecret(held.value, b.path(key+"_file", file))
}

// url checks an address without showing it, as it may hold a password.
func (b *builder) url(key string, address text) string {
	if !address.given() {
		return ""
	}
	if strings.Contains(address.value, "@") || redact.Find(address.value) != nil {
		b.add(address.line, "%s must not hold a login, since addresses appear in logs; use the settings beside it", key)
	} else if u, err := url.Parse(address.value); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		b.add(address.line, "%s needs one address that starts with http:// or https://", key)
	}
	return address.value
}
