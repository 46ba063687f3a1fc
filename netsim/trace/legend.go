package trace

import (
	"cmp"
	"iter"
	"slices"
)

// maxKinds is the number of colours that the page has for arrows, besides grey.
const maxKinds = 12

// A kind is a kind of message: an entry of the legend.
type kind struct {
	Conn  string `json:"conn"`
	Name  string `json:"name"`
	Count int    `json:"count"` // of messages, not counting copies
	Other bool   `json:"other,omitzero"`
}

// classify sorts the messages into kinds, listed by conversation and then in
// order of appearance. kindOf gives the place of a message's kind in that list.
//
// A kind is a first word or, failing that, a type. A type with more first words
// than there are colours begins with data, such as a key or a URL, and is one
// kind. If there are still too many, the rarest share a last entry.
func classify(records iter.Seq[*record]) (kinds []kind, kindOf func(*record) int) {
	type key struct{ conn, name string }
	words := make(map[key]map[string]bool) // by type
	for rec := range records {
		if rec.beginsMessage() && rec.word != "" {
			k := key{rec.Conn, rec.typeName}
			if words[k] == nil {
				words[k] = make(map[string]bool)
			}
			words[k][rec.word] = true
		}
	}
	keyOf := func(rec *record) key {
		k := key{rec.Conn, rec.typeName}
		if rec.word != "" && len(words[k]) <= maxKinds {
			k.name = rec.word
		}
		return k
	}

	var keys []key
	count, first, connFirst := make(map[key]int), make(map[key]int), make(map[string]int)
	total := 0
	for rec := range records {
		if !rec.beginsMessage() {
			continue
		}
		k := keyOf(rec)
		if count[k] == 0 {
			keys, first[k] = append(keys, k), total
		}
		if _, seen := connFirst[k.conn]; !seen {
			connFirst[k.conn] = total
		}
		count[k]++
		total++
	}
	slices.SortStableFunc(keys, func(a, b key) int { return cmp.Compare(count[b], count[a]) })
	keys = keys[:min(len(keys), maxKinds)]
	slices.SortFunc(keys, func(a, b key) int {
		return cmp.Or(cmp.Compare(connFirst[a.conn], connFirst[b.conn]), cmp.Compare(first[a], first[b]))
	})

	place := make(map[key]int)
	for i, k := range keys {
		kinds, place[k] = append(kinds, kind{Conn: oneLine(k.conn), Name: k.name, Count: count[k]}), i
		total -= count[k]
	}
	if total > 0 {
		kinds = append(kinds, kind{Name: "other", Count: total, Other: true})
	}
	return kinds, func(rec *record) int {
		if i, ok := place[keyOf(rec)]; ok {
			return i
		}
		return len(keys)
	}
}
