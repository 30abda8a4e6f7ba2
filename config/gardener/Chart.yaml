apiVersion: v2
name: extension-calico-gitops
description: Serves Gardener's Network resources with calico-gitops
version: 0.1.0
