package diagram

// overBudget is the panic that ends a computation from any depth.
type overBudget struct{}

// Spend counts work. Inside Within, it does not return once the budget is used up.
func (s *Space) Spend(steps int) {
	if s.spent += steps; s.spent > s.limit {
		panic(overBudget{})
	}
}

// Spent is the number of steps so far. It bounds the memory that the Space holds.
func (s *Space) Spent() int { return s.spent }

// Within runs compute, and reports whether it ended within the budget. Steps stand in
// for time, so that every machine gives the same answer. Calls may nest.
func (s *Space) Within(steps int, compute func()) (finished bool) {
	outer, pending := s.limit, len(s.pending)
	s.limit = min(outer, s.spent+steps)
	defer func() {
		s.limit, s.pending = outer, s.pending[:pending]
		if fault := recover(); fault != nil && fault != (overBudget{}) {
			panic(fault)
		}
	}()
	compute()
	return true
}
