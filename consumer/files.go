package consumer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/table"
)

// Input is a file or folder of one topic's records.
type Input struct{ Topic, Path string }

// ParseInputs reads arguments of the form [TOPIC=]PATH, and checks that the paths exist.
func ParseInputs(t *table.Table, args []string) ([]Input, error) {
	var inputs []Input
	for _, arg := range args {
		found, err := parseInput(t, arg)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

func parseInput(t *table.Table, arg string) ([]Input, error) {
	entry, err := files.Stat(arg)
	if topic, path, found := strings.Cut(arg, "="); found && topicIndex(t, topic) >= 0 {
		if _, missing := files.Stat(path); missing == nil || err != nil {
			return []Input{{topic, path}}, missing
		}
	} else if found && err != nil && !strings.ContainsRune(topic, filepath.Separator) {
		return nil, fmt.Errorf("%s is not a path, and %s is not a topic; %s", arg, topic, topicAdvice(t, path))
	}
	if err != nil {
		return nil, err
	}
	if topic := topicOfPath(t, arg); topic != "" {
		return []Input{{topic, arg}}, nil
	}
	if !entry.Folder {
		return nil, errNoTopic(t, arg)
	}
	names, err := files.Names(arg)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	for _, name := range slices.DeleteFunc(names, files.Hidden) {
		path := files.Join(arg, name)
		topic := topicOfPath(t, path)
		if topic == "" {
			return nil, errNoTopic(t, path)
		}
		inputs = append(inputs, Input{topic, path})
	}
	if inputs == nil {
		return nil, errNoTopic(t, arg)
	}
	return inputs, nil
}

func topicIndex(t *table.Table, name string) int {
	return slices.IndexFunc(t.Topics, func(topic table.Topic) bool { return topic.Name == name })
}

// topicOfPath drops one extension at a time, since a topic's name may hold dots. It gives "" if no topic fits.
func topicOfPath(t *table.Table, path string) string {
	if len(t.Topics) == 1 {
		return t.Topics[0].Name
	}
	name := filepath.Base(path)
	for topicIndex(t, name) < 0 {
		if filepath.Ext(name) == "" {
			return ""
		}
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

func errNoTopic(t *table.Table, path string) error {
	return errors.New(path + " is not named for a topic; " + topicAdvice(t, path))
}

func topicAdvice(t *table.Table, path string) string {
	var names []string
	for _, topic := range t.Topics {
		names = append(names, topic.Name)
	}
	return fmt.Sprintf("give it as TOPIC=PATH, such as %s=%s. The topics are %s", names[0], path, strings.Join(names, ", "))
}

// FileSet is the files of a backfill, in the order that breaks ties.
type FileSet struct {
	inputs []files.Input
	topics []string // for each input
	bytes  int64
}

// ListFiles finds the files at and below the inputs' paths.
func ListFiles(t *table.Table, inputs []Input) (*FileSet, error) {
	set := &FileSet{}
	var paths []string
	for _, input := range inputs {
		topic := topicIndex(t, input.Topic)
		if topic < 0 {
			return nil, fmt.Errorf("%s is not a topic; %s", input.Topic, topicAdvice(t, input.Path))
		}
		listing, err := files.List(input.Path)
		if err != nil {
			return nil, err
		}
		paths = append(paths, input.Path)
		options := fileOptions(t, &t.Topics[topic])
		for _, file := range listing.Files {
			set.inputs, set.topics = append(set.inputs, files.Input{File: file, Options: options}), append(set.topics, input.Topic)
			set.bytes += file.Size
		}
	}
	return set, files.CheckParents(paths...)
}

func fileOptions(t *table.Table, topic *table.Topic) *files.Options {
	options := &files.Options{Text: topic.Text, Zone: t.Zone, Fields: format.DeleteMarks}
	for _, milestone := range t.Milestones {
		for _, source := range milestone.Sources {
			if source.Topic != topic.Name {
				continue
			}
			if !slices.Contains(options.KeyFields, source.Key[0]) {
				options.KeyFields = append(options.KeyFields, source.Key[0])
			}
			options.Fields = slices.Concat(options.Fields, source.Key, source.Time, source.Each, []string{source.Version}, source.Fields)
			for _, condition := range source.When {
				options.Fields = append(options.Fields, condition.Field)
			}
		}
	}
	return options
}

// Len is the number of files.
func (s *FileSet) Len() int { return len(s.inputs) }

// Topics gives each file's topic.
func (s *FileSet) Topics() []string { return s.topics }

// Bytes is the files' size as stored.
func (s *FileSet) Bytes() int64 { return s.bytes }

// Read applies every record, a chunk at a time. The files are numbered from firstFile. Unless progress is nil, it is
// told of each further count of stored bytes, by one worker at a time. An error from apply is returned as it is.
func (s *FileSet) Read(ctx context.Context, plan *format.Plan, firstFile uint64, apply Apply, progress func(bytesRead int64)) error {
	var reporting sync.Mutex
	// The extra worker keeps the cores busy while one waits for the disk or for apply.
	return files.Read(ctx, s.inputs, cores.Count()+1, func() func(*files.Chunk) error {
		w := &fileWorker{set: s, plan: plan, apply: apply, firstFile: firstFile, input: -1, decoders: map[string]*format.Decoder{}}
		return func(chunk *files.Chunk) error {
			if err := w.read(ctx, chunk); err != nil {
				return err
			}
			if progress != nil {
				reporting.Lock()
				defer reporting.Unlock()
				progress(chunk.StoredBytes)
			}
			return nil
		}
	})
}

// fileWorker turns chunks into batches.
type fileWorker struct {
	set       *FileSet
	plan      *format.Plan
	apply     Apply
	firstFile uint64
	decoders  map[string]*format.Decoder // by topic

	input       int
	decoder     *format.Decoder
	origin      format.Origin
	batch       intake.Batch
	isDelimited bool
}

// errPartialReject stops the reading of a chunk that leaves out cells, since a reject is kept whole.
var errPartialReject = errors.New("a rejected row lacks some cells")

// read applies a chunk. That takes several batches if its records are large, as those of a Parquet dictionary may be.
func (w *fileWorker) read(ctx context.Context, chunk *files.Chunk) error {
	if chunk.Input != w.input {
		w.startFile(chunk)
	}
	applied, err := w.readFrom(ctx, chunk, 0)
	if errors.Is(err, errPartialReject) {
		chunk.Partial = false
		_, err = w.readFrom(ctx, chunk, applied)
	}
	return err
}

// readFrom passes over the chunk's first records. It gives how many have been applied, those included.
func (w *fileWorker) readFrom(ctx context.Context, chunk *files.Chunk, skip int) (applied int, err error) {
	defer w.batch.Reset()
	seen, applied := 0, skip
	err = chunk.Records(func(r *files.Record) error {
		seen++
		if seen <= skip {
			return nil
		}
		switch err := w.decode(ctx, r); {
		case err != nil:
			return err
		case chunk.Partial && len(w.batch.Rejects) > 0:
			return errPartialReject
		case !w.batch.IsFull():
			return nil
		}
		defer w.batch.Reset()
		applied = seen
		return w.apply(&w.batch)
	})
	if err == nil && w.batch.Counts.Records() > 0 {
		err = w.apply(&w.batch)
	}
	return applied, err
}

func (w *fileWorker) decode(ctx context.Context, r *files.Record) error {
	w.origin.Position = table.FilePosition(w.firstFile+uint64(w.input), r.Line)
	// Records that share a line differ in the half of Part that a message's rows leave free.
	w.origin.Position.Part = uint64(r.Index) << 32
	switch {
	case r.Fault != "" && w.isDelimited:
		w.decoder.RejectRow(&w.batch, &w.origin, r.Text, format.CauseUnparsable, r.Fault)
	case r.Fault != "":
		w.decoder.Reject(&w.batch, &w.origin, r.Text, format.CauseUnparsable, r.Fault)
	case r.Cells != nil:
		w.decoder.Row(&w.batch, &w.origin, r.Cells)
	default:
		return w.decoder.Message(ctx, &w.batch, &w.origin, r.Text)
	}
	return nil
}

func (w *fileWorker) startFile(chunk *files.Chunk) {
	topic, file := w.set.topics[chunk.Input], &w.set.inputs[chunk.Input]
	if w.decoders[topic] == nil {
		w.decoders[topic] = w.plan.NewDecoder(topic)
	}
	w.input, w.decoder, w.origin.File = chunk.Input, w.decoders[topic], file.Path
	var names, values []string
	for _, folder := range file.Folders {
		if !folder.Null {
			names, values = append(names, folder.Name), append(values, folder.Value)
		}
	}
	w.decoder.SetFolderFields(names, values)
	w.isDelimited = chunk.Header != nil && chunk.Separator != ""
	if chunk.Header != nil {
		w.decoder.SetHeader(chunk.Header, chunk.Separator)
	}
}
