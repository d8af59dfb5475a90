package catalog

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// InGlue gives a table in Glue's Data Catalog.
func InGlue(client *Client, name string, store storage.Store, open storage.Opener) Catalog {
	g := &glue{client: client}
	g.database, g.name = ddl.SplitName(name)
	return registered{g, jsonFiles{store, open}, name}
}

type glue struct {
	client         *Client
	database, name string
}

const glueNotFound = "EntityNotFoundException"

func (g *glue) call(ctx context.Context, action string, request object, answer any) error {
	c := g.client
	if err := c.prepare(ctx); err != nil {
		return err
	}
	endpoint := "https://glue." + c.aws.Region + ".amazonaws.com"
	if strings.HasPrefix(c.aws.Region, "cn-") {
		endpoint += ".cn"
	}
	endpoint = cmp.Or(c.settings.URL, os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(c.aws.BaseEndpoint), endpoint)
	if c.settings.Warehouse != "" {
		request["CatalogId"] = c.settings.Warehouse
	}
	header := http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"AWSGlue." + action}}
	return c.call(ctx, http.MethodPost, strings.TrimRight(endpoint, "/")+"/", header, request, answer)
}

func (g *glue) get(ctx context.Context) (pointer, error) {
	var answer struct {
		Table struct {
			Parameters map[string]string
			VersionID  string
		}
	}
	answer.Table.Parameters = map[string]string{}
	err := g.call(ctx, "GetTable", object{"DatabaseName": g.database, "Name": g.name}, &answer)
	if refusalOf(err).kind == glueNotFound {
		return pointer{}, nil
	}
	return pointer{parameters: answer.Table.Parameters, glueVersion: answer.Table.VersionID}, err
}

func (g *glue) swap(ctx context.Context, old pointer, parameters map[string]string, t *metadata.Table) (err error) {
	var columns []object
	for _, c := range hiveColumns(t) {
		// Glue refuses a comment of several lines.
		columns = append(columns, object{"Name": c.Name, "Type": c.Type, "Comment": strings.Join(strings.Fields(c.Comment), " ")})
	}
	request := object{"DatabaseName": g.database, "TableInput": object{
		"Name": g.name, "TableType": "EXTERNAL_TABLE", "Parameters": parameters, "StorageDescriptor": object{"Location": t.Location, "Columns": columns},
	}}
	if old.file == "" {
		err = g.create(ctx, request)
	} else {
		// Glue limits how many old versions of a table an account may keep.
		request["VersionId"], request["SkipArchive"] = old.glueVersion, true
		err = g.call(ctx, "UpdateTable", request, nil)
	}
	if kind := refusalOf(err).kind; kind == "ConcurrentModificationException" || kind == "AlreadyExistsException" {
		return ErrConflict
	}
	return err
}

func (g *glue) create(ctx context.Context, request object) error {
	err := g.call(ctx, "CreateTable", request, nil)
	if refusalOf(err).kind != glueNotFound {
		return err
	}
	// The database may fail only because another shard is creating it too.
	noDatabase := g.call(ctx, "CreateDatabase", object{"DatabaseInput": object{"Name": g.database}}, nil)
	err = g.call(ctx, "CreateTable", request, nil)
	if refusalOf(err).kind == glueNotFound {
		return cmp.Or(noDatabase, err)
	}
	return err
}
