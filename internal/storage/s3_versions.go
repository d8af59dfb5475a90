package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// remove leaves no version of the file. In a bucket that has or had versioning, a plain DELETE only hides it behind a marker.
func (b *bucket) remove(ctx context.Context, key string) error {
	if !b.versioned.Load() {
		out, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
		if err != nil || !aws.ToBool(out.DeleteMarker) {
			return translateS3(ctx, err)
		}
		b.versioned.Store(true)
	}
	return b.removeVersions(ctx, key, func(version) bool { return false })
}

// removeReplaced removes the versions before the one that has just been written. Another writer's may be current by now.
func (b *bucket) removeReplaced(ctx context.Context, key string, written *string) error {
	return b.removeVersions(ctx, key, func(v version) bool {
		// SeaweedFS goes on calling the version from before versioning the latest, beside the true one.
		return v.isLatest && (v.id != nullVersion || idOf(written) == nullVersion)
	})
}

// version is a file's version or a delete marker.
type version struct {
	id       string
	isLatest bool
}

// nullVersion is the id of what was written while versioning was off. Some servers leave it out.
const nullVersion = "null"

func idOf(given *string) string { return cmp.Or(aws.ToString(given), nullVersion) }

// removeVersions takes the current version last: no old one shows again, and after a crash the file is still listed, to be removed again.
func (b *bucket) removeVersions(ctx context.Context, key string, keep func(version) bool) error {
	versions, err := b.listVersions(ctx, key)
	if err != nil {
		return err
	}
	for _, v := range slices.Backward(slices.DeleteFunc(versions, keep)) {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key, VersionId: &v.id})
		if code := errorCode(err); err != nil && code != "NoSuchVersion" && code != "NoSuchKey" {
			return translateVersions(ctx, err)
		}
	}
	return nil
}

// listVersions gives the current version first.
func (b *bucket) listVersions(ctx context.Context, key string) ([]version, error) {
	byLatest := map[bool][]version{}
	note := func(name, id *string, isLatest *bool) {
		if aws.ToString(name) == key {
			v := version{idOf(id), aws.ToBool(isLatest)}
			byLatest[v.isLatest] = append(byLatest[v.isLatest], v)
		}
	}
	pages := s3.NewListObjectVersionsPaginator(b.client, &s3.ListObjectVersionsInput{Bucket: b.name, Prefix: &key, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, translateVersions(ctx, err)
		}
		for _, marker := range page.DeleteMarkers {
			note(marker.Key, marker.VersionId, marker.IsLatest)
		}
		for _, file := range page.Versions {
			note(file.Key, file.VersionId, file.IsLatest)
		}
		if aws.ToString(page.NextKeyMarker) > key { // the rest have longer names
			break
		}
	}
	return append(byLatest[true], byLatest[false]...), nil
}

func translateVersions(ctx context.Context, err error) error {
	if errorCode(err) == "AccessDenied" {
		return fmt.Errorf("the bucket keeps versions, and accrue may not delete those of its own files, so nothing that it removes or erases would go away (%v); "+
			"allow s3:ListBucketVersions and s3:DeleteObjectVersion, or choose a bucket without versioning and Object Lock", err)
	}
	return translateS3(ctx, err)
}
