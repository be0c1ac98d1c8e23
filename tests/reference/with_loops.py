"""Naive solvers for games of chance that loop. Each gives P(win) - P(loss) for every state."""

from decimal import Decimal, localcontext

from games import DRAW, Step


def graph(game):
    """Each state's ending, from -1 to 1, or for each throw its moves as (child, sign)."""
    found, waiting = {}, [game.start()]
    for state in waiting:
        if state in found:
            continue
        if (ending := game.ending(state)) is not None:
            found[state] = (ending - DRAW) * (-1 if game.options["misere"] else 1)
            continue
        found[state] = [
            [
                (move.state, 1 if move.again else -1) if isinstance(move, Step) else (move, -1)
                for move in game.moves_after(state, throw)
            ]
            for throw in range(len(game.throws))
        ]
        waiting += [child for moves in found[state] for child, _ in moves]
    return found


def _iterated(game, nodes, numbers, of_throw):
    weights, change = list(game.throws.values()), 1
    playing = [(state, node) for state, node in reversed(nodes.items()) if isinstance(node, list)]
    while change > 1e-14:
        change = 0
        for state, throws in playing:
            pairs = zip(weights, throws, strict=True)
            new = sum(weight * of_throw(moves) for weight, moves in pairs) / sum(weights)
            change, numbers[state] = max(change, abs(new - numbers[state])), new
    return numbers


def by_value_iteration(game):
    """Right only if nobody can keep play going for ever."""
    nodes = graph(game)
    leads = {state: 0 if isinstance(node, list) else node for state, node in nodes.items()}
    return _iterated(game, nodes, leads, lambda moves: max(s * leads[c] for c, s in moves))


def draws(game, leads):
    """P(draw), if of the best moves each player takes the most decisive."""
    nodes = graph(game)
    chances = {state: float(node not in (-1, 1)) for state, node in nodes.items()}

    def fewest(moves):
        best = max(sign * leads[child] for child, sign in moves)
        return min(chances[child] for child, sign in moves if sign * leads[child] > best - 1e-13)

    return _iterated(game, nodes, chances, fewest)


def by_strategy_iteration(game):
    """For tiny games. Each turn shrinks the stake a very little, so endless play is worth 0."""
    nodes, weights = graph(game), list(game.throws.values())
    places = [(state, side) for state in nodes for side in (1, -1)]
    playing = [place for place in places if isinstance(nodes[place[0]], list)]
    offers = {
        (state, side, throw): [(child, side * sign) for child, sign in moves]
        for state, side in playing
        for throw, moves in enumerate(nodes[state])
    }
    chosen = {at: moves[0] for at, moves in offers.items()}

    def evaluate():
        """For side 1, by eliminating one place at a time. The key None is the constant term."""
        shares = [(1 - Decimal("1e-30")) * weight / sum(weights) for weight in weights]
        sums = {p: {} if p in playing else {None: Decimal(p[1] * nodes[p[0]])} for p in places}
        for (state, side, throw), to in chosen.items():
            sums[state, side][to] = sums[state, side].get(to, 0) + shares[throw]
        for place, terms in sums.items():
            rest = 1 - terms.pop(place, Decimal(0))
            terms.update({key: share / rest for key, share in terms.items()})
            for other in sums.values():
                if factor := other.pop(place, 0):
                    other.update({k: other.get(k, 0) + factor * x for k, x in terms.items()})
        return {place: terms.get(None, 0) for place, terms in sums.items()}

    def improve(side, worth):
        better = {
            at: best
            for at, moves in offers.items()
            if at[1] == side
            and side
            * (worth[best := max(moves, key=lambda p: side * worth[p])] - worth[chosen[at]])
            > Decimal("1e-50")
        }
        chosen.update(better)
        return better

    with localcontext(prec=100):
        while improve(-1, worth := evaluate()) or improve(1, worth):
            pass
    return {state: float(worth[state, 1]) for state in nodes}
