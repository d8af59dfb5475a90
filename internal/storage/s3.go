package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/accrue-stream/accrue/internal/credentials"
)

// bucket is a server that speaks S3.
type bucket struct {
	client *s3.Client
	name   *string
	// versioned is set once a DELETE has left a marker, as that of Probe does before a table is written.
	versioned atomic.Bool
}

func newBucket(ctx context.Context, name string) (*bucket, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DialContext, t.IdleConnTimeout = dial, silenceMax/2
		t.DisableCompression = true // a file stored with Content-Encoding: gzip must arrive as it is stored
	})
	settings, err := credentials.AWS(ctx, transport)
	if err != nil {
		return nil, err
	}
	return &bucket{name: &name, client: s3.NewFromConfig(settings, func(o *s3.Options) {
		// A 409 says that another request for the key is under way, which may yet fail.
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict", "OperationAborted")
		if o.BaseEndpoint != nil {
			// Other makers' servers seldom have a host name for each bucket, or know Amazon's checksum trailers.
			o.UsePathStyle = !hostForEachBucket.MatchString(*o.BaseEndpoint) && !strings.EqualFold(os.Getenv(virtualHostsVariable), "true")
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.APIOptions = append(o.APIOptions, omitAcceptEncoding)
		}
	})}, nil
}

// hostForEachBucket matches the endpoints of Alibaba, Tencent, Huawei and Volcengine, which refuse a bucket's name in the path.
var hostForEachBucket = regexp.MustCompile(`\.(aliyuncs|myqcloud|myhuaweicloud|i?volces)\.com(:\d+)?/?$`)

const (
	virtualHostsVariable = "AWS_VIRTUAL_HOSTED_STYLE_REQUEST"
	virtualHostsAdvice   = "the server wants the bucket in the host name: set " + virtualHostsVariable + "=true"
)

// omitAcceptEncoding suits Google Cloud Storage, which rewrites that header before it checks the signature.
func omitAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // it fails only where the header is not set anyway
	return nil
}

func (b *bucket) create(ctx context.Context, key string, content []byte, _ string) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: bytes.NewReader(content), IfNoneMatch: new("*")})
	return translateS3(ctx, err)
}

func (b *bucket) replace(ctx context.Context, key string, content []byte, _ string) error {
	out, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: bytes.NewReader(content)})
	if err != nil || !b.versioned.Load() {
		return translateS3(ctx, err)
	}
	return b.removeReplaced(ctx, key, out.VersionId)
}

func (b *bucket) copy(ctx context.Context, from, to, _ string) error {
	// Copying again could change the ETag, which fails the queries that are reading the file.
	if _, err := b.head(ctx, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(*b.name + "/" + from))
	_, err := b.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: b.name, Key: &to, CopySource: &source})
	if errorCode(err) == "InvalidArgument" { // which is how SeaweedFS speaks of a missing source
		if _, missing := b.head(ctx, from); missing != nil {
			return missing
		}
	}
	return translateS3(ctx, err)
}

func (b *bucket) get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, RemoteEntry, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: &key, Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))})
	if errorCode(err) == "InvalidRange" { // an empty file has no byte 0
		entry, err := b.head(ctx, key)
		return http.NoBody, entry, err
	} else if err != nil {
		return nil, RemoteEntry{}, translateS3(ctx, err)
	}
	entry := RemoteEntry{Size: aws.ToInt64(out.ContentLength), Version: aws.ToString(out.ETag)}
	var first, last int64
	if out.ContentRange != nil {
		_, err = fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &entry.Size)
	}
	if err != nil || first != offset || out.ContentRange == nil && out.ContentLength == nil {
		return nil, RemoteEntry{}, errors.Join(errors.New("the server did not answer with the range of bytes that was asked for"), out.Body.Close())
	}
	return out.Body, entry, nil
}

func (b *bucket) head(ctx context.Context, key string) (RemoteEntry, error) {
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return RemoteEntry{}, translateS3(ctx, err)
	}
	return RemoteEntry{Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified), Version: aws.ToString(out.ETag)}, nil
}

// stat dates a folder by the newest of the first thousand files below it.
func (b *bucket) stat(ctx context.Context, key string) (RemoteEntry, error) {
	file, err := RemoteEntry{}, fs.ErrNotExist
	if key != "" {
		file, err = b.head(ctx, key)
	}
	// Some programs mark a folder with an empty file of its name. A failed HEAD gives no reason, so the listing decides then too.
	if file.Size > 0 {
		return file, nil
	}
	// A page may be empty and still not the last, where the server has passed over many delete markers.
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: prefixOf(key)})
	var folder RemoteEntry
	for !folder.Folder && pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return RemoteEntry{}, translateS3(ctx, err)
		}
		for _, object := range page.Contents {
			folder.Folder = true
			if modified := aws.ToTime(object.LastModified); modified.After(folder.Modified) {
				folder.Modified = modified
			}
		}
	}
	if !folder.Folder {
		return file, err
	}
	return folder, nil
}

func prefixOf(folder string) *string { return new(strings.TrimPrefix(folder+"/", "/")) }

func (b *bucket) list(ctx context.Context, key string) (entries []RemoteEntry, err error) {
	prefix := prefixOf(key)
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, translateS3(ctx, err)
		}
		add := func(key *string, entry RemoteEntry) {
			// An empty name is the marker that some programs make for the folder itself.
			name, folder := strings.CutSuffix(strings.TrimPrefix(aws.ToString(key), *prefix), "/")
			if name != "" {
				entry.Name, entry.Folder = name, folder
				entries = append(entries, entry)
			}
		}
		for _, object := range page.Contents {
			tag := aws.ToString(object.ETag)
			add(object.Key, RemoteEntry{Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified), Version: tag, Stamp: tag})
		}
		for _, folder := range page.CommonPrefixes {
			add(folder.Prefix, RemoteEntry{})
		}
	}
	return entries, nil
}

// removeFolder has nothing to do, as a folder goes with its last file, or on SeaweedFS soon after.
func (*bucket) removeFolder(context.Context, string) error { return nil }

func errorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

var s3Advice = map[string]string{
	"NoSuchBucket":                 "create the bucket, or check its name and AWS_ENDPOINT_URL",
	"PermanentRedirect":            "set AWS_REGION to the bucket's region",
	"AuthorizationHeaderMalformed": "set AWS_REGION to the bucket's region",
	"InvalidAccessKeyId":           "check AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL",
	"SignatureDoesNotMatch":        "check AWS_SECRET_ACCESS_KEY",
	"SecondLevelDomainForbidden":   virtualHostsAdvice,
	"PathStyleDomainForbidden":     virtualHostsAdvice,
	"VirtualHostDomainRequired":    virtualHostsAdvice,
	"AccessDenied":                 "allow s3:ListBucket and s3:GetObject and, for a table, s3:PutObject and s3:DeleteObject",
}

func translateS3(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	err = credentials.ExplainAWS(err)
	switch code := errorCode(err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case code == "NoSuchKey" || code == "NotFound":
		return fs.ErrNotExist
	case code == "PreconditionFailed":
		return fs.ErrExist
	case s3Advice[code] != "":
		return fmt.Errorf("%v; %s", err, s3Advice[code])
	}
	return errors.New(err.Error())
}
