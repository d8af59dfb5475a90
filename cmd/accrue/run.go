package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/cluster"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/credentials"
	"github.com/accrue-stream/accrue/server"
	"github.com/accrue-stream/accrue/server/page"
	"github.com/accrue-stream/accrue/standalone"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Keep the table current from Kafka, and answer look-ups",
		Long: `Consume the table's topics, answer look-ups over HTTP, and flush to the warehouse.
SIGTERM or Ctrl-C flushes and exits. After any other end, the next start goes on to the same table.
With "shards" in the definition, start any number of instances, each with its own state folder: they share the work.
Without a "kafka" section, it serves what backfills have loaded, takes further ones, and leaves the clock where they do.`,
		Example: "  accrue run -c orders/accrue.yaml",
		Args:    cobra.NoArgs,
	}
	config := configFlag(cmd)
	rowLossFlag(cmd)
	acceptLoss := cmd.Flags().Bool("accept-data-loss", false, "where Kafka no longer holds the next offsets, go on from what it does hold")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := config.open(cmd)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", t.Settings.Server.Listen)
		if err != nil {
			return fmt.Errorf("cannot serve look-ups (%w); is accrue running already? If not, choose another server.listen", err)
		}
		return runAndServe(cmd.Context(), t, *acceptLoss, listener)
	}
	return cmd
}

func newRegistry() *prometheus.Registry {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return metrics
}

// runner keeps a table current, alone or with other instances.
type runner interface {
	server.Source
	Run(context.Context) error
	KeepWarm(ctx context.Context, ready func() error)
}

// isCluster reports whether instances share the table's shards, which they do through Kafka.
func isCluster(d *definition.Definition) bool { return d.Table.IsSharded() && d.Settings.Kafka != nil }

func newRunner(t *engine.Table, acceptLoss bool, listening net.Addr, web *server.Config) (runner, error) {
	if err := readAccess(t.Settings.Server, web); err != nil {
		return nil, err
	}
	switch {
	case t.Settings.Kafka == nil:
		return standalone.NewFilesRunner(t, web.Metrics), nil
	case !isCluster(t.Definition):
		return standalone.New(t, web.Metrics, acceptLoss)
	}
	address, err := cluster.Advertised(t.Settings.Server, listening)
	if err != nil {
		return nil, err
	}
	instance, err := cluster.New(t, cluster.Access{Address: address, Token: web.Token, TLS: web.TLS}, web.Metrics, acceptLoss)
	if err == nil {
		web.Peers = instance.Peers()
	}
	return instance, err
}

// runAndServe serves until the last flush is done.
func runAndServe(ctx context.Context, t *engine.Table, acceptLoss bool, listener net.Listener) error {
	config := server.Config{Table: t.Table, Page: page.Handler(), Metrics: newRegistry(), Log: newLog()}
	runner, err := newRunner(t, acceptLoss, listener.Addr(), &config)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	config.Source = runner
	web, scheme := server.New(config), "http"
	if config.TLS != nil {
		scheme = "https"
	}
	config.Log.Info("serving", "address", scheme+"://"+listener.Addr().String())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return web.Serve(listener) })
	group.Go(func() error { runner.KeepWarm(ctx, runner.Ready); return nil })
	group.Go(func() error { return errors.Join(runner.Run(ctx), web.Close()) })
	if err = group.Wait(); err == nil {
		config.Log.Info("stopped", "table", t.Table.Name)
	}
	return err
}

func readAccess(settings config.Server, web *server.Config) (err error) {
	if web.TLS, err = credentials.TLSConfig(settings.TLS); err != nil {
		return engine.Refuse("server.tls: %w", err)
	}
	if settings.Token == nil {
		return nil
	}
	token, err := credentials.Read(*settings.Token)
	if err != nil {
		return engine.Refuse("server.token_file: %w", err)
	}
	web.Token = strings.TrimSpace(token)
	if web.Token == "" || strings.ContainsFunc(web.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return engine.Refuse("the server's token is empty, or is not one line of ASCII; make one with `openssl rand -hex 32`")
	}
	return nil
}
