// Package page holds the tracking page: static files, embedded in the binary, that draw everything from the HTTP API.
//
// The page loads nothing from any other origin and has no inline script or style, so it works under a strict
// Content-Security-Policy. The files hold no data, and may be served without a token.
package page

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Handler serves the page at / and its files beside it.
func Handler() http.Handler {
	static, err := fs.Sub(files, "static")
	if err != nil {
		panic(err) // Only a malformed directory name fails, and this one is a constant.
	}
	return http.FileServerFS(static)
}
