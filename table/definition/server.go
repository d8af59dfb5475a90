package definition

import (
	"net/netip"
	"strings"

	"github.com/accrue-stream/accrue/table"
)

type serverDoc struct {
	Listen    text          `key:"listen" default:"127.0.0.1:8080" doc:"An address and port. Any but a loopback address needs a token."`
	Token     secret        `key:"token" doc:"A variable, as \"${VAR}\", that holds the token which clients must send."`
	TokenFile text          `key:"token_file" doc:"A file that holds the token."`
	TLS       *serverTLSDoc `key:"tls" doc:"Serves HTTPS."`
}

type serverTLSDoc struct {
	CertFile text `key:"cert_file" required:"true" doc:"The server's PEM certificate."`
	KeyFile  text `key:"key_file" required:"true" doc:"The PEM key of the certificate."`
}

func (b *builder) server(doc *serverDoc) table.Server {
	server := table.Server{Listen: doc.Listen.value}
	if doc.Token.given() || doc.TokenFile.given() {
		server.Token = new(b.secret("token", doc.Token, doc.TokenFile))
	}
	if doc.TLS != nil {
		server.TLS = b.tls(&tlsDoc{CertFile: doc.TLS.CertFile, KeyFile: doc.TLS.KeyFile})
	}
	host, ok := hostOf(server.Listen)
	if ip, _ := netip.ParseAddr(host); !ok {
		b.add(doc.Listen.line, "listen needs a host and a port, as in 127.0.0.1:8080")
	} else if !ip.IsLoopback() && !strings.EqualFold(host, "localhost") && server.Token == nil {
		b.add(doc.Listen.line, "rows are personal data, so listening beyond loopback needs a token or token_file that is not empty")
	}
	return server
}
