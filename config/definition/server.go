package definition

import (
	"net/netip"
	"strings"

	"github.com/accrue-stream/accrue/config"
)

type serverDoc struct {
	Listen    text          `key:"listen" default:"127.0.0.1:8080" doc:"An address and port. Any but a loopback address needs a token."`
	Advertise text          `key:"advertise" doc:"With shards: the HOST:PORT at which other instances reach this one. Default: listen, with the host's name in place of 0.0.0.0."`
	Token     secret        `key:"token" doc:"A variable, as \"${VAR}\", that holds the token which clients must send."`
	TokenFile text          `key:"token_file" doc:"A file that holds the token."`
	TLS       *serverTLSDoc `key:"tls" doc:"Serves HTTPS."`
}

type serverTLSDoc struct {
	CertFile   text `key:"cert_file" required:"true" doc:"The server's PEM certificate."`
	KeyFile    text `key:"key_file" required:"true" doc:"The PEM key of the certificate."`
	CAFile     text `key:"ca_file" doc:"With shards: PEM certificates that other instances' certificates are checked against. Default: the system's."`
	ServerName text `key:"server_name" doc:"With shards: the name that other instances' certificates must have. Default: their advertised host."`
}

func (b *builder) server(doc *serverDoc) config.Server {
	server := config.Server{Listen: doc.Listen.value, Advertise: doc.Advertise.value}
	if doc.Token.given() || doc.TokenFile.given() {
		server.Token = new(b.secret("token", doc.Token, doc.TokenFile))
	}
	if doc.TLS != nil {
		server.TLS = b.tls(&tlsDoc{CertFile: doc.TLS.CertFile, KeyFile: doc.TLS.KeyFile, CAFile: doc.TLS.CAFile, ServerName: doc.TLS.ServerName})
	}
	if doc.Advertise.given() && !isHostPort(server.Advertise) {
		b.add(doc.Advertise.line, "advertise needs a host and a port, as in accrue-1.example.com:8080")
	}
	host, ok := hostOf(server.Listen)
	ip, _ := netip.ParseAddr(host) // a host name gives the zero address, which is not loopback
	if !ok {
		b.add(doc.Listen.line, "listen needs a host and a port, as in 127.0.0.1:8080")
	} else if !ip.IsLoopback() && !strings.EqualFold(host, "localhost") && server.Token == nil {
		b.add(doc.Listen.line, "rows are personal data, so listening beyond loopback needs a token or token_file that is not empty")
	}
	return server
}
