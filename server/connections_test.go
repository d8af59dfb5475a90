package server

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestIdleConnectionsMakeRoomForAProbe(t *testing.T) {
	for name, sent := range map[string]string{
		"silent":          "",
		"half a request":  "GET /healthz HTTP/1.1\r\n",
		"after a request": "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, Config{})
			stream := bufio.NewReader(s.open("GET /v1/stream?key=new").Body)
			conns := make([]net.Conn, connectionsMax+6)
			for i := range conns {
				conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
				s.Check(err)
				t.Cleanup(func() { _ = conn.Close() })
				conns[i] = conn
				_, err = io.WriteString(conn, sent)
				s.Check(err)
				if strings.HasSuffix(sent, "\r\n\r\n") {
					response, err := http.ReadResponse(bufio.NewReader(conn), nil)
					s.Check(err)
					s.Check(response.Body.Close())
				}
			}
			s.call(200, "GET /healthz")

			s.Check(conns[0].SetReadDeadline(time.Now().Add(time.Second)))
			if _, err := conns[0].Read(make([]byte, 1)); err == nil || strings.Contains(err.Error(), "timeout") {
				t.Errorf("the oldest idle connection is still open: %v", err)
			}
			// The stream is older still, but it is being answered.
			s.loading.Lock()
			s.Load(noon, `{"id": "new", "step": "sent", "at": "2026-06-10 11:00:00"}`)
			s.loading.Unlock()
			for line := ""; line != "event: row\n"; {
				var err error
				line, err = stream.ReadString('\n')
				s.Check(err)
			}
		})
	}
}

func TestANewcomerIsClosedWhileEveryConnectionIsBusy(t *testing.T) {
	c := newConnections()
	c.most = 1
	busy, _ := net.Pipe()
	newcomer, _ := net.Pipe()
	c.track(busy, http.StateNew)
	c.track(busy, http.StateActive)
	c.track(newcomer, http.StateNew)
	if busy.SetDeadline(time.Time{}) != nil || newcomer.SetDeadline(time.Time{}) == nil {
		t.Error("the newcomer must be closed, and the busy one left open")
	}
	c.track(newcomer, http.StateClosed)
	c.track(busy, http.StateClosed)
	if len(c.open) != 0 {
		t.Errorf("%d connections are still counted", len(c.open))
	}
}
