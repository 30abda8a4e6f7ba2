metadata: {name: calico, generation: 1}
spec:
  source: {url: "https://git.example.com/fleet.git", path: overlays/prod-eu}
