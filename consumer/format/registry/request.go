package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/internal/credentials"
	"github.com/accrue-stream/accrue/internal/sleep"
)

// The pace of asking a registry that is down.
const (
	pauseMin  = 100 * time.Millisecond
	pauseMax  = 10 * time.Second
	warnEvery = 30 * time.Second
)

type response struct {
	Subject    string
	Schema     string
	SchemaType string
	References []reference
	ErrorCode  int `json:"error_code"`
	Message    string
}

type reference struct {
	Name, Subject string
	Version       int
}

var errLogin = errors.New("check schema_registry's username and password")

// get asks until the registry answers.
func (c *Client) get(ctx context.Context, path string) (*response, error) {
	for pause := pauseMin; ; pause = min(2*pause, pauseMax) {
		r, err := c.getOnce(ctx, path)
		switch {
		case err == nil || errors.Is(err, ErrUnusable) || errors.Is(err, errLogin):
			return r, err
		case ctx.Err() == nil && time.Since(c.warnedAt) >= warnEvery:
			c.warnedAt = time.Now()
			slog.Warn("waiting for the schema registry", "registry", c.base.Host, "error", err)
		}
		if sleep.For(ctx, pause) != nil {
			return nil, fmt.Errorf("waiting for the schema registry at %s (%v): %w", c.base.Host, err, ctx.Err())
		}
	}
}

func (c *Client) getOnce(ctx context.Context, path string) (*response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.base.String(), "/")+"/"+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if c.settings.Username != "" {
		password, err := credentials.Read(c.settings.Password)
		if err != nil {
			return nil, fmt.Errorf("%w; %w", err, errLogin)
		}
		request.SetBasicAuth(c.settings.Username, password)
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden {
		return nil, fmt.Errorf("the schema registry at %s refused the login (%s); %w", c.base.Host, reply.Status, errLogin)
	}
	var r response
	body := &io.LimitedReader{R: reply.Body, N: schemaBytesMax}
	err = json.NewDecoder(body).Decode(&r)
	switch {
	case reply.StatusCode == http.StatusOK && err == nil && r.Schema != "":
		return &r, nil
	case reply.StatusCode == http.StatusOK && body.N == 0:
		return nil, errTooLarge
	case r.ErrorCode/100 == http.StatusNotFound || r.ErrorCode/100 == http.StatusUnprocessableEntity:
		// Only the registry's own five-digit codes are about the schema. A bare 404 is a wrong url or a proxy.
		return nil, fmt.Errorf("%w at %s: %.200s", ErrUnusable, c.base.Host, r.Message)
	}
	return nil, fmt.Errorf("it answered %s with no schema; if that lasts, check schema_registry's url", reply.Status)
}
