package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

type object = map[string]any

// rest is a table in a REST catalog, which writes the table's JSON itself.
type rest struct {
	client          *Client
	namespace, name string
	// root is the address above the namespaces, once the catalog has told it.
	root atomic.Pointer[string]
}

// InREST gives a table in a REST catalog.
func InREST(client *Client, name string) Catalog {
	r := &rest{client: client}
	r.namespace, r.name = ddl.SplitName(name)
	return r
}

func (r *rest) send(ctx context.Context, method, address string, request, answer any) error {
	return r.client.call(ctx, method, address, http.Header{"Content-Type": {"application/json"}}, request, answer)
}

// namespaces gives the URL of the catalog's namespaces. Its error is not wrapped, so that a 404 here cannot pass for a missing table.
func (r *rest) namespaces(ctx context.Context) (string, error) {
	if root := r.root.Load(); root != nil {
		return *root, nil
	}
	settings := r.client.settings
	root, query := strings.TrimRight(settings.URL, "/")+"/v1/", ""
	if settings.Warehouse != "" {
		query = "?warehouse=" + url.QueryEscape(settings.Warehouse)
	}
	var told struct{ Defaults, Overrides struct{ Prefix string } }
	if err := r.send(ctx, http.MethodGet, root+"config"+query, nil, &told); err != nil {
		return "", fmt.Errorf("cannot read the settings at %sconfig: %v", root, err)
	}
	if prefix := cmp.Or(told.Overrides.Prefix, settings.Prefix, told.Defaults.Prefix); prefix != "" {
		root += prefix + "/"
	}
	r.root.Store(new(root + "namespaces"))
	return root + "namespaces", nil
}

func (r *rest) call(ctx context.Context, method, path string, request, answer any) error {
	namespaces, err := r.namespaces(ctx)
	if err != nil {
		return err
	}
	return r.send(ctx, method, namespaces+path, request, answer)
}

// tables needs no escaping, as names are made of letters, digits and underscores.
func (r *rest) tables() string { return "/" + r.namespace + "/tables" }

func (r *rest) Load(ctx context.Context) (*Version, error) {
	var answer struct{ Metadata json.RawMessage }
	err := r.call(ctx, http.MethodGet, r.tables()+"/"+r.name, nil, &answer)
	// A server also says 404 of a table whose JSON it cannot find, but then refuses to create it.
	if refusalOf(err).status == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	t, err := metadata.Parse(answer.Metadata)
	if err != nil {
		return nil, fmt.Errorf("cannot use the catalog's table %s.%s (%w), so %w; give this table another name, or drop that one", r.namespace, r.name, err, sink.ErrRefused)
	}
	return &Version{Table: t}, nil
}

func (r *rest) Create(ctx context.Context, draft metadata.Draft, _ int64) error {
	// Looking first spares a user who may create tables from needing the right to create namespaces.
	var noNamespace error
	if refusalOf(r.call(ctx, http.MethodGet, "/"+r.namespace, nil, nil)).status == http.StatusNotFound {
		noNamespace = r.call(ctx, http.MethodPost, "", object{"namespace": []string{r.namespace}, "properties": object{}}, nil)
	}
	properties := maps.Clone(draft.Properties)
	properties["format-version"] = strconv.Itoa(metadata.Version)
	request := object{"name": r.name, "location": draft.Location, "schema": draft.Schema, "partition-spec": draft.Spec, "properties": properties}
	// The namespace may have failed only because another shard was creating it too.
	err := r.call(ctx, http.MethodPost, r.tables(), request, nil)
	if refusalOf(err).status == http.StatusNotFound {
		return cmp.Or(noNamespace, err)
	}
	return conflictOr(err)
}

func (r *rest) Commit(ctx context.Context, base *Version, change metadata.Change) error {
	return conflictOr(r.call(ctx, http.MethodPost, r.tables()+"/"+r.name, base.Request(change), nil))
}

func conflictOr(err error) error {
	if refusalOf(err).status == http.StatusConflict {
		return fmt.Errorf("%w (%w)", ErrConflict, err)
	}
	return err
}
