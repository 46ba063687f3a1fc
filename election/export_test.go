package election

// LeadWithWall is Lead on a node whose wall clock may be wrong.
var LeadWithWall = lead
