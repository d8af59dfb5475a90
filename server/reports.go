package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/accrue-stream/accrue/report"
)

// readingMax ends the reading of files while there is still time to send the error.
const readingMax = patience - 5*time.Second

func sendReport[Query, Report any](w http.ResponseWriter, r *http.Request, read func(context.Context, Query) (Report, error), q Query) error {
	ctx, cancel := context.WithTimeout(r.Context(), readingMax)
	defer cancel()
	report, err := read(ctx, q)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, report)
}

func (s *Server) summary(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "from", "to", "undated", "by", "limit", "sums", "stages", "duration")
	from, fromErr := dayOf(query, "from")
	to, toErr := dayOf(query, "to")
	undated, undatedErr := flagOf(query, "undated", to == nil)
	groups, limitErr := limitOf(query)
	sums, sumsErr := flagOf(query, "sums", true)
	stages, stagesErr := flagOf(query, "stages", false)
	if err := errors.Join(err, fromErr, toErr, undatedErr, limitErr, sumsErr, stagesErr); err != nil {
		return err
	}
	return sendReport(w, r, s.Source.Summary, report.SummaryQuery{
		From: from, To: to, Undated: undated, By: query.Get("by"), Limit: groups, WithoutSums: !sums,
		Stages: stages, Duration: query.Get("duration"),
	})
}

func flagOf(query url.Values, name string, unset bool) (bool, error) {
	flag, err := strconv.ParseBool(cmp.Or(query.Get(name), strconv.FormatBool(unset)))
	if err != nil {
		return false, report.BadQueryf("%s must be true or false", name)
	}
	return flag, nil
}

func paged[Page any](read func(context.Context, report.PageQuery) (Page, error)) handle {
	return func(w http.ResponseWriter, r *http.Request) error {
		query, err := parameters(r, "limit", "cursor")
		size, limitErr := limitOf(query)
		if err := errors.Join(err, limitErr); err != nil {
			return err
		}
		return sendReport(w, r, read, report.PageQuery{Cursor: query.Get("cursor"), Limit: size})
	}
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "partitions")
	withPartitions, flagErr := flagOf(query, "partitions", false)
	if err := errors.Join(err, flagErr); err != nil {
		return err
	}
	status, err := s.Source.Status(r.Context(), withPartitions)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusOK, status)
}
