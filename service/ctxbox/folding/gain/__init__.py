"""The estimate of what folding kept out of model requests.

Each request gains the size that it would have had without folding, less its size. Each fold is charged the conversation
that stays, 11.5 times: a cache write costs 1.25 of plain input, and a cache read 0.1. Each read-back is charged one
more request, and its reply 11.5 times. The agent alone is taken to compact at its own limit, to a short summary.

The gateway reports the size of each request. Under the mod, the server infers the requests from the recorded replies
and calls. The estimate errs high after a rewind. It errs low by leaving out dropped thinking under the mod, subagents
behind the gateway and what a fork inherits, and by charging a rewrite when the cache had expired anyway.
"""
