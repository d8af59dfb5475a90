package table

// contest is scratch space for telling whether an event lost. Each row holds its milestone, or just its part.
type contest struct {
	state                 *Row
	event, stored, shown  *Row
	storedPart, shownPart *Row
}

// countOutranked counts the changes that lost to a stored state and differ from it. p.row holds their merge.
func (p *Merger) countOutranked(state, changes []byte) (count int) {
	if p.contest == nil {
		t := p.row.table
		p.contest = &contest{state: t.NewRow(), event: t.NewRow(), storedPart: t.NewRow(), shownPart: t.NewRow()}
	}
	c := p.contest
	c.state.Reset()
	c.state.refold(state)
	for e := range c.state.entries(changes) {
		if c.findRivals(e, p.row) && (c.lostItsTime(e) || c.lostAValue(e)) {
			count++
		}
	}
	return count
}

// findRivals sets stored and shown, unless the state has nothing that the event could have lost to.
func (c *contest) findRivals(e entry, merged *Row) bool {
	m := e.milestone
	if merged.parted&(1<<m) == 0 {
		c.stored, c.shown = c.state, merged
		return c.state.known&(1<<m) != 0
	}
	id := merged.partOf(e).id
	stored, shown := c.state.findPart(m, id), merged.findPart(m, id)
	if stored == nil || shown == nil {
		return false
	}
	c.stored, c.shown = c.storedPart, c.shownPart
	c.stored.setToPart(m, *stored)
	c.shown.setToPart(m, *shown)
	return true
}

// lostItsTime also holds for an event that ranks higher if the stored time still shows, which is how an old event is ignored.
func (c *contest) lostItsTime(e entry) bool {
	stored, shown := c.stored.picked[e.milestone], c.shown.picked[e.milestone]
	switch {
	case e.time == stored || e.time == shown:
		return false
	case shown == stored:
		return true
	}
	c.event.setTo(e)
	t := c.event.table
	return t.compare(t.Milestones[e.milestone].Pick, c.event.rankOf(e.milestone), c.stored.rankOf(e.milestone)) < 0
}

func (c *contest) lostAValue(e entry) bool {
	m := e.milestone
	c.event.setTo(e)
	for i := range c.event.facts[m].cells {
		own, stored, shown := &c.event.facts[m].cells[i], &c.stored.facts[m].cells[i], &c.shown.facts[m].cells[i]
		if !own.Known || !stored.Known || own.Value.Equal(&stored.Value) || shown.Known && own.Value.Equal(&shown.Value) {
			continue
		}
		rank := c.event.rankOf(m)
		if own.ownRank {
			rank = &own.rank
		}
		if stored.Value.Equal(&shown.Value) || !c.stored.beats(m, stored, rank, &own.Value) {
			return true
		}
	}
	return false
}
