package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

type lookUpResult struct {
	PerSecond int `json:"per_second"`
	latency
}

// timeLookUps asks for random keys as fast as it is answered. Only answers that hold the mark count.
func timeLookUps(ctx context.Context, a *api, connections int, span time.Duration, mark string, key func(random uint64) string) (lookUpResult, error) {
	timings, started := make([][]time.Duration, connections), time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for i := range connections {
		group.Go(func() error {
			conn, err := net.Dial("tcp", a.host)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			in, random, wanted := bufio.NewReaderSize(conn, 64<<10), rand.NewPCG(1, uint64(i)), []byte(mark)
			var request []byte
			for sent := time.Now(); sent.Sub(started) < span && ctx.Err() == nil; sent = time.Now() {
				request = fmt.Appendf(request[:0], "GET /v1/rows/%s HTTP/1.1\r\nHost: %s\r\n\r\n", key(random.Uint64()), a.host)
				if _, err := conn.Write(request); err != nil {
					return err
				}
				body, err := readBody(in)
				if err != nil {
					return err
				}
				if bytes.Contains(body, wanted) {
					timings[i] = append(timings[i], time.Since(sent))
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	took, all := time.Since(started), slices.Concat(timings...)
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("no look-up gave %s", mark)
	}
	return lookUpResult{int(float64(len(all)) / took.Seconds()), latencyOf(all)}, err
}

// readBody reads one response, which is valid until the next. The client shares the server's cores,
// and that of net/http would take more of them than the server does.
func readBody(in *bufio.Reader) ([]byte, error) {
	status, err := in.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(status, []byte("HTTP/1.1 200")) && !bytes.HasPrefix(status, []byte("HTTP/1.1 404")) {
		err = fmt.Errorf("a look-up gave %s", bytes.TrimSpace(status))
	}
	for length := 0; err == nil; {
		var line []byte
		line, err = in.ReadSlice('\n')
		if digits, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, err = strconv.Atoi(string(bytes.TrimSpace(digits)))
		} else if string(line) == "\r\n" {
			body, err := in.Peek(length)
			_, _ = in.Discard(len(body)) // it is buffered
			return body, err
		}
	}
	return nil, err
}
