package server

import (
	"net/http"

	"github.com/accrue-stream/accrue/table"
)

var kindNames = map[table.ColumnKind]string{
	table.KeyColumn: "key", table.ValueColumn: "value", table.MilestoneColumn: "milestone", table.DurationColumn: "duration",
	table.OverdueColumn: "overdue", table.StatusColumn: "status", table.FinishedColumn: "finished",
	table.WrittenAtColumn: "written_at", table.LookupColumn: "lookup", table.FirstOfColumn: "first_of", table.ExprColumn: "expr",
	table.CountColumn: "count", table.SumColumn: "sum", table.MinColumn: "min", table.MaxColumn: "max",
}

// describe gives what a page needs of the definition, and nothing of where the table runs.
func (s *Server) describe(w http.ResponseWriter, r *http.Request) error {
	if _, err := parameters(r); err != nil {
		return err
	}
	type object = map[string]any
	t := s.Table
	milestones, columns, partitions, indexes := []object{}, []object{}, []object{}, []object{}
	for _, m := range t.Stages() {
		milestone := object{"name": m.Name, "status": m.Status, "final": m.Final, "has_parts": m.HasParts}
		if m.AllOf != nil {
			milestone["all_of"] = t.Milestones[*m.AllOf].Name
		}
		milestones = append(milestones, milestone)
	}
	for _, index := range t.Indexes() {
		indexes = append(indexes, object{"name": index.Name, "type": index.Type.String()})
	}
	hasDeadlines := false
	for _, c := range t.Columns {
		hasDeadlines = hasDeadlines || c.Kind == table.OverdueColumn
		if !c.Hidden {
			columns = append(columns, object{"name": c.Name, "type": c.Type.String(), "kind": kindNames[c.Kind], "comment": c.Comment})
		}
	}
	for _, p := range t.Partitions {
		partitions = append(partitions, describePartition(t, &p))
	}
	var grain table.Grain
	if level := t.TimePartition(); level >= 0 {
		grain = t.Partitions[level].Grain
	}
	return sendJSON(w, http.StatusOK, object{
		"name": t.Name, "comment": t.Comment, "timezone": t.Zone.Name(), "key": t.Columns[t.Key].Name, "milestones": milestones,
		"columns": columns, "partitions": partitions, "grain": grain, "group_by": t.GroupNames(), "has_deadlines": hasDeadlines,
		"indexes": indexes,
	})
}

func describePartition(t *table.Table, p *table.Partition) map[string]any {
	columns, byEnd := []string{}, len(p.Columns) > 0
	for _, i := range p.Columns {
		c := &t.Columns[i]
		columns = append(columns, c.Name)
		byEnd = byEnd && c.Kind == table.MilestoneColumn && t.Milestones[c.From].Final
	}
	return map[string]any{"name": p.Name, "grain": p.Grain, "columns": columns, "by_end": byEnd && len(t.Milestones) > 1}
}
