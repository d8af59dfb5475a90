package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/credentials"
	"github.com/accrue-stream/accrue/internal/redact"
)

const (
	callTimeout = 30 * time.Second
	// answerBytesMax is room for a table to which another engine has added very many snapshots.
	answerBytesMax = 128 << 20
)

// Client calls a REST catalog or Glue, with its login. It is safe for concurrent use.
type Client struct {
	settings *config.Catalog
	tokens   *credentials.Tokens

	mu   sync.Mutex
	http *http.Client
	aws  aws.Config
}

// NewClient makes a Client. It reads no file, and connects to nothing yet.
func NewClient(settings *config.Catalog) *Client {
	return &Client{settings: settings, tokens: &credentials.Tokens{Login: settings.Bearer}}
}

// prepare reads the certificates and Amazon's settings at first use. After a failure, the next call tries again.
func (c *Client) prepare(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.http != nil {
		return nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	var err error
	transport.TLSClientConfig, err = credentials.TLSConfig(c.settings.TLS)
	if err == nil && c.settings.SigV4 != "" {
		c.aws, err = credentials.AWS(ctx, nil)
		c.aws.Region = cmp.Or(c.settings.Region, c.aws.Region)
	}
	if err == nil {
		// A redirect would take the login elsewhere, or turn a commit into a GET.
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		c.http = &http.Client{Transport: transport, Timeout: callTimeout, CheckRedirect: stay}
	}
	return err
}

// refusal is an answer other than success.
type refusal struct {
	status        int
	kind, message string
}

func (r refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the catalog answered %d %s %s", r.status, cmp.Or(r.kind, http.StatusText(r.status)), r.message))
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		return text + "; check the login under sink.catalog, and its rights"
	}
	return text
}

func refusalOf(err error) refusal {
	r, _ := errors.AsType[refusal](err)
	return r
}

// call sends a request as JSON, unless it is nil, and reads the answer likewise.
func (c *Client) call(ctx context.Context, method, url string, header http.Header, request, answer any) (err error) {
	var body []byte
	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header = header
	secrets, err := c.logIn(r, body)
	if err != nil {
		return fmt.Errorf("sink.catalog: %w", err)
	}
	response, err := c.http.Do(r)
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(response.Body, answerBytesMax))
		_ = response.Body.Close() // it was only read
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot reach the catalog: %w", err)
	case response.StatusCode/100 != 2:
		if response.StatusCode == http.StatusUnauthorized {
			c.tokens.Forget()
		}
		return readRefusal(response.StatusCode, body, secrets)
	case answer != nil && json.Unmarshal(body, answer) != nil:
		return fmt.Errorf("%s does not answer as a catalog does; check sink.catalog.url", r.URL.Host)
	}
	return nil
}

// logIn adds a token or a signature to a request. It gives the secrets used, to be hidden in any error.
func (c *Client) logIn(r *http.Request, body []byte) (secrets []string, err error) {
	ctx := r.Context()
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	if c.settings.SigV4 == "" {
		token, err := c.tokens.Get(ctx, c.http)
		if token != "" {
			r.Header.Set("Authorization", "Bearer "+token)
		}
		return []string{token}, err
	}
	keys, err := c.aws.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, credentials.ExplainAWS(err)
	}
	sum := sha256.Sum256(body)
	digest := hex.EncodeToString(sum[:])
	r.Header.Set("X-Amz-Content-Sha256", digest)
	return []string{keys.SecretAccessKey, keys.SessionToken}, v4.NewSigner().SignHTTP(ctx, keys, r, digest, c.settings.SigV4, c.aws.Region, time.Now())
}

// readRefusal parses the error of a REST catalog or of Glue. It hides the secrets, as a server may quote the request.
func readRefusal(status int, body []byte, secrets []string) refusal {
	var answer struct {
		Error   struct{ Type, Message string }
		Type    string `json:"__type"`
		Message string
	}
	_ = json.Unmarshal(body, &answer) // the status alone will do
	kind := cmp.Or(answer.Error.Type, answer.Type[strings.LastIndex(answer.Type, "#")+1:])
	message := strings.Join(strings.Fields(redact.Hide(cmp.Or(answer.Error.Message, answer.Message), secrets...)), " ")
	return refusal{status, redact.Hide(kind, secrets...), fmt.Sprintf("%.500s", message)}
}
