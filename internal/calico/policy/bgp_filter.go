package policy

type filterSpec struct {
	ExportV4 []filterRule `json:"exportV4,omitempty"`
	ImportV4 []filterRule `json:"importV4,omitempty"`
	ExportV6 []filterRule `json:"exportV6,omitempty"`
	ImportV6 []filterRule `json:"importV6,omitempty"`
}

type filterRule struct {
	CIDR          string            `json:"cidr,omitempty" format:"networkOrHost"`
	PrefixLength  *prefixLength     `json:"prefixLength,omitempty"`
	Source        string            `json:"source,omitempty" enum:"RemotePeers"`
	Interface     string            `json:"interface,omitempty" format:"interfaces"`
	MatchOperator string            `json:"matchOperator,omitempty" enum:"Equal,NotEqual,In,NotIn"`
	Action        string            `json:"action" enum:"Accept,Reject" required:"true"`
	PeerType      string            `json:"peerType,omitempty" enum:"eBGP,iBGP" since:"32"`
	Communities   *communityMatch   `json:"communities,omitempty" since:"32"`
	ASPathPrefix  []asNumber        `json:"asPathPrefix,omitempty" since:"32"`
	Priority      *int              `json:"priority,omitempty" range:"1,2147483646" since:"32"`
	Operations    []filterOperation `json:"operations,omitempty" items:"1,10" since:"32"`
}

type prefixLength struct {
	Min *int `json:"min,omitempty" range:"0,128"`
	Max *int `json:"max,omitempty" range:"0,128"`
}

type communityMatch struct {
	Values []string `json:"values" format:"community" items:"1,1" required:"true"`
}

type filterOperation struct {
	AddCommunity *struct {
		Value string `json:"value" format:"community" required:"true"`
	} `json:"addCommunity,omitempty"`
	PrependASPath *struct {
		Prefix []asNumber `json:"prefix" items:"1,10" required:"true"`
	} `json:"prependASPath,omitempty"`
	SetPriority *struct {
		Value int `json:"value" range:"1,2147483646" required:"true"`
	} `json:"setPriority,omitempty"`
}

func (s *filterSpec) check(r *reader) {
	check := func(key string, family int, rules []filterRule) {
		for i, rule := range rules {
			rule.checkRange(r, family, specPath.item(key, i))
			rule.checkOperations(r, specPath.item(key, i))
		}
	}
	check("exportV4", 4, s.ExportV4)
	check("importV4", 4, s.ImportV4)
	check("exportV6", 6, s.ExportV6)
	check("importV6", 6, s.ImportV6)
}

func (rule *filterRule) checkRange(r *reader, family int, at Path) {
	if (rule.CIDR == "") != (rule.MatchOperator == "") {
		r.fail(at, "set both, or neither", "has only one of cidr and matchOperator")
	}
	prefix, hasRange := ParseNet(rule.CIDR)
	if hasRange && versionOf(prefix) != family {
		r.fail(at.to("cidr"), "move the rule to the list of its family", "%s is not IPv%d", rule.CIDR, family)
	}
	r.requirePrefixLength(rule.CIDR, at.to("cidr"))
	if rule.PrefixLength == nil {
		return
	}
	if !hasRange {
		r.fail(at.to("prefixLength"), "set cidr and matchOperator too", "needs a cidr")
	}
	for _, length := range []*int{rule.PrefixLength.Min, rule.PrefixLength.Max} {
		if length != nil && family == 4 && *length > 32 {
			r.fail(at.to("prefixLength"), "use 0 to 32", "%d is out of range for IPv4", *length)
		}
	}
}

// requirePrefixLength refuses a bare address where the schema of v3.32 asks for a CIDR.
func (r *reader) requirePrefixLength(text string, at Path) {
	if host, _ := ParseNet(text); r.release >= 32 && isAddress(text) {
		r.fail(at, "write "+host.String(), "%s is not a CIDR", text)
	}
}

func (rule *filterRule) checkOperations(r *reader, at Path) {
	if len(rule.Operations) > 0 && rule.Action != "Accept" {
		r.fail(at.to("operations"), "remove them", "work only with the action Accept")
	}
	for i, operation := range rule.Operations {
		r.requireOne(at.item("operations", i), "addCommunity, prependASPath and setPriority",
			operation.AddCommunity != nil, operation.PrependASPath != nil, operation.SetPriority != nil)
	}
}

// requireOne checks a map whose fields exclude each other.
func (r *reader) requireOne(at Path, names string, isSet ...bool) {
	count := 0
	for _, set := range isSet {
		if set {
			count++
		}
	}
	if count != 1 {
		r.fail(at, "set exactly one", "has %d of %s", count, names)
	}
}
