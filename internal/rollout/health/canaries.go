package health

import "slices"

// assessCanaries leaves the other nodes' pods out. They are on their way out, and may be what the change is to fix.
func assessCanaries(w Workload, nodes []Node) assessment {
	var v assessment
	awaited := map[string]bool{}
	for _, node := range nodes {
		if !node.Excused && slices.Contains(w.Canaries, node.Name) {
			awaited[node.Name] = true
		}
	}
	var current, available int32
	var replaceable []Pod
	for _, pod := range w.Pods {
		updated := pod.Template == w.Template
		if updated && !pod.Terminating && !pod.Unschedulable {
			current++
		}
		if !awaited[pod.Node] {
			continue
		}
		v.count(pod, updated)
		if pod.Ready {
			available++
		}
		switch {
		case updated || pod.Terminating:
		case pod.Ready:
			replaceable = append(replaceable, pod)
		default:
			v.replace = append(v.replace, pod)
		}
	}
	wanted := int32(len(awaited))
	v.remaining = max(0, wanted-v.ready) + v.outdated
	// Status, revisions and pods come from separate watches. Act only when they agree.
	if current > w.Updated {
		v.remaining, v.replace = v.remaining+1, nil
		return v
	}
	room := max(1, w.MaxUnavailable) - int(wanted-available)
	v.replace = append(v.replace, replaceable[:max(0, min(room, len(replaceable)))]...)
	return v
}
