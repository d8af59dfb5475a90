package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// exchange is one connection's request under way.
type exchange struct {
	socket   int
	sent     time.Time
	received []byte
}

// sendLoad keeps one request under way on each connection for a span, and calls answered with each body.
// The client shares the server's cores, so it is one loop on raw sockets: a request costs it a write, a read and part of a poll.
func sendLoad(host string, connections int, span time.Duration, appendPath func([]byte) []byte, answered func(body []byte, took time.Duration)) error {
	address, err := net.ResolveTCPAddr("tcp4", host)
	if err != nil {
		return err
	}
	var request []byte
	headers := " HTTP/1.1\r\nHost: " + host + "\r\n\r\n"
	ask := func(e *exchange, now time.Time) error {
		request = append(appendPath(append(request[:0], "GET "...)), headers...)
		e.sent, e.received = now, e.received[:0]
		_, err := unix.Write(e.socket, request) // an empty socket takes all of it
		return err
	}
	exchanges, polled := make([]exchange, connections), make([]unix.PollFd, connections)
	for i := range exchanges {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(socket) }()
		exchanges[i].socket, polled[i] = socket, unix.PollFd{Fd: int32(socket), Events: unix.POLLIN}
		if err := unix.Connect(socket, &unix.SockaddrInet4{Port: address.Port, Addr: [4]byte(address.IP.To4())}); err != nil {
			return err
		}
		if err := ask(&exchanges[i], time.Now()); err != nil {
			return err
		}
	}
	for started := time.Now(); time.Since(started) < span; {
		if _, err := unix.Poll(polled, 100); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		for i := range polled {
			if polled[i].Revents == 0 {
				continue
			}
			e := &exchanges[i]
			body, err := e.read()
			if body != nil {
				now := time.Now()
				answered(body, now.Sub(e.sent))
				err = ask(e, now)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// read takes what has arrived, and gives the response's body if that is now whole.
func (e *exchange) read() (body []byte, err error) {
	e.received = slices.Grow(e.received, 8<<10)
	n, err := unix.Read(e.socket, e.received[len(e.received):cap(e.received)])
	if n <= 0 {
		return nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	e.received = e.received[:len(e.received)+n]
	header, body, isWhole := bytes.Cut(e.received, []byte("\r\n\r\n"))
	if !isWhole {
		return nil, nil
	}
	if !bytes.HasPrefix(header, []byte("HTTP/1.1 200")) && !bytes.HasPrefix(header, []byte("HTTP/1.1 404")) {
		return nil, fmt.Errorf("the server answered %s", e.received)
	}
	_, digits, _ := bytes.Cut(header, []byte("Content-Length: "))
	digits, _, _ = bytes.Cut(digits, []byte("\r"))
	length, err := strconv.Atoi(string(digits))
	if err != nil || len(body) < length {
		return nil, err
	}
	return body, nil
}
