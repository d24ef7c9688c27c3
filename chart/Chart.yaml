apiVersion: v2
name: ctxbox
description: A shared server that keeps bulk out of a coding agent's context, and its work in.
version: 0.2.0
kubeVersion: ">=1.32.0-0" # for a node's name in a service account's token
