"""The general engine, which solves any game by retrograde analysis, in bounded memory.

A move never leads to an earlier tier, so a solve has two passes. The forward pass goes up through
the tiers from the start, and finds every position that play can reach. The backward pass comes
down again. It makes each position's moves a second time, looks up the outcomes of its children,
and takes the best. So the engine need store no moves between tiers, and a game need not be able to
take a move back. A *looping* tier, which has moves inside it, takes more work in both passes.
Going forward, it is searched ply by ply until nothing new is found. Going back, it is *settled*:
its inner moves are reversed, and outcomes spread along them from the positions already decided.

There are two ways to look up a child:

- The *direct* way is tried first. It adds the positions to a bitmap or a hash table, which gives
  each one a place in one array of outcomes. It needs memory for the whole game.
- The *sharded* way takes any game. It cuts a tier into *shards*, which are ranges of its keys.
  A shard sends its children to their tiers as *runs*, which are sorted keys in scratch files, and
  later reads their outcomes as *replies*. Shards can be worked on any thread or machine, and a
  solve that is stopped goes on from the shards that were finished.

Keys are as narrow as the start allows. If a state turns out not to fit, the solve begins again with
wider ones.

Read `engine` first, then `direct`, then `shards`, `sharded` and `looping_tier`. `bitmap` and
`hash_table` serve the direct way, and `scratch`, `paging` and `cluster` the sharded one. `moves`
makes and checks moves, `budget` sizes the work, and `forecast` stops a game that cannot fit. What
an outcome is, and how a tier is settled, belongs to each kind of value: see `solver.values.fold`.
"""

from games.kit.game import Game
from solver.rows import Engine
from solver.runtime.job import Job


def offer(game: Game, job: Job) -> Engine:
    from solver.engines.general.engine import GeneralEngine

    return GeneralEngine(game, job)
