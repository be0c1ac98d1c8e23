"""Statements whose meaning a compiler could easily change, in the grammar's notation."""

_BOARD = "$x = [state >> $a & 1 for $a in range(6)] |> "
_CELLS = "($a for $a in range(8) if state >> $a & 1)"

# fmt: off
HAZARDS = {
    "helper list": [
        _BOARD + "for $i in $captured(state, $x): |>> $x[$i] = 0 |>> total += $i + 1",
        _BOARD + "$y = $x |> for $i in $captured(state, $x): |>> $y[$i] = 0 |>> total += $i + 1",
        _BOARD + "for $i in $captured(state, $x): |>> total += $i + $clear($i, $x)",
        _BOARD + "$y = $x |> for $i in [$x[$b - 1] for $b in range(6)]: |>> total += $i"
        " |>> $y[total % 6] ^= 1",
    ],
    "overflow": [
        "total += state * $multiplier % 1009", "total += (state + state + $int) % 1009",
        "total += state * state // 7 % 1009", "total += (-state - state // 2 - 2) % 1009",
        "total += (state & 0xFFFFFF) ** 3 % 1009", "total += 3 ** (state % 45) % 1009",
        "total += abs(~state) % 1009 + ~state // -1 % 7", "total += state * $count > state",
        "total += sum(state >> $a for $a in range(3)) % 1009",
        "$a = state |> $a *= $modulus |> $a += 1 |> total += $a % 1009",
        "total += sum([state, state, $small]) % 1009", "total += divmod(~state, -1)[0] % 1009",
    ],
    "wide mask or shift": [
        "total += (state * $multiplier & $mask) >> 59", "total += (~state & $mask) % 1009",
        "total += (state << $count) % 1009", "total += (1 << state % 70) % 1009",
        "total += (state << 20 >> 22) % 1009", "total += (state << 9 & $mask).bit_count()",
        "total += (-state >> state % 80) % 1009", "total += (state << 8).bit_length()",
        "$a = state |> $a ^= $a << 13 & $mask |> $a ^= $a >> 7 |> total += $a % 1009",
        "total += (-state).bit_count() + (~state).bit_length()",
    ],
    "generator used twice": [
        f"$b = {_CELLS} |> total += sum($b) |> total += sum($b)",
        f"$b = {_CELLS} |> for $i in $b: |>> total += $i |>> break |> total += sum($b)",
        "$b = $produce(state, $small) |> for $i in $b: |>> total += 1"
        " |> for $j in $b: |>> total += 2",
        "$b = zip($row, $row) |> for $i, $j in $b: |>> total += $i"
        " |> for $i, $j in $b: |>> total += 1",
        "$i = 1 |> $b = ($a * $i for $a in range(4)) |> $i = $small |> total += sum($b)",
    ],
    "float": [
        "$a = $infinity |> for $i in range(3): |>> $a = min($a, state + $i)"
        " |> total += int($a) % 1009",
        "$a = -$infinity |> for $i in range(2): |>> $a = max($a, state >> $i)"
        " |> total += int($a) % 1009",
        "total += int(max(0.5, state)) % 1009", "total += int(state / 3) % 1009",
        "total += (state == float(state)) + int(2 ** ($small % 3 - 1) * 4)",
    ],
    "set order": [
        "for $i in {state % 31, state % 17, state % 101}: |>> total = (total * 3 + $i) % 10007",
        "$a = set([state % 31, state % 101, state % 64]) |> for $i in $a: |>> total += $i"
        " |>> break",
        "$a = {state % 31, state % 17, 40} |> total += $a.pop()",
        "for $i in $members: |>> total = (total * 3 + $i) % 10007",
    ],
    "unbound local": [
        "for $i in range(9): |>> if state >> $i & 3 == 3: |>>> $a = $i |> total += $a",
        "if state % 5: |>> $a = $small |> total += $a",
        "for $i in range(state % 6): |>> total += 1 |> total += $i",
        "for $i in range(2): |>> total += $unsure(state, $i)",
    ],
    "error": [
        "total += $row[state % 10]", "total += $list[state % 4 - 2]",
        "total += $row[-(state % 11)]",
        "total += $int // (state % 7)", "total += $mapping[state % 7]", "$list[state % 4] = 1",
        "total += 8 >> state % 7 - 1", "assert state % 7", "total += $ragged[state & 3][0]",
        "total += $grid[state % 3][state % 5]", f"total += max({_CELLS[1:-1]})",
        "$a = $small % (state % 5)", f"total += next({_CELLS[1:-1]})",
    ],
    "numpy scalar": [
        "total += int($array[state & 7] * $array[state % 7])", "total += int(~$array[state & 7])",
        "total += int($array[state & 7] + $array[1] - $array[2] << 3)",
        "total += int((state & 1023) + $array[state & 7])",
    ],
    "set and stack": [
        "$a = [state % 8] |> $b = {state % 8} |> while $a: |>> $i = $a.pop()"
        " |>> for $j in (($i + 1) % 9, $i * 2 % 9): |>>> if state >> $j & 1 and $j not in $b:"
        " |>>>> $b.add($j) |>>>> $a.append($j) |> total += len($b)",
        "$a = set() |> for $i in $items: |>> $a.add($i % 5) |> total += len($a) + ($small in $a)",
        "$a = {$i % 4 for $i in $items} |> $a.discard(1) |> total += len($a)",
    ],
    "bool": [
        "total += ~(state > 9) + -(state % 3 == 1)", "total += (state > 5) + (state > 9) << 2",
        "total += $row[state > 9] + ((state > 3) & (state < 99)) * 3",
        "$a = state > 9 |> $a += state > 99 |> total += $a", "total += sum([state > 1, state > 7])",
    ],
}

_SEEN = " |> total += $a % 1000003 + ($a >> $far & 1023) + ($a < 0)"

#: Wide programs have one of these as well as any hazard above.
WIDE_HAZARDS = [
    *["$a = $big" + _SEEN] * 6,
    "total += ($big $comparison $big) + 2 * ($big $comparison $edge) + 4 * (not $big)",
    "total += $big.bit_count() + 300 * $big.bit_length()",
    "$a = $big |> for $i in range(3): |>> $a = $a >> $i ^ $big" + _SEEN,
    "$a = 0 |> for $i in range(state % 90): |>> $a = $a * 3 + $i % 3" + _SEEN,
    "$a = $big & $ones |> while $a: |>> total += $a % 3 |>> $a //= 1000003",
    "$a = 0 |> for $b in bits($big & $ones): |>> $a += $b |>> total += $b.bit_length()" + _SEEN,
    "$a = 1 |> for $b in ($big, $small, $big): |>> $a -= $b" + _SEEN,
    "$a = 0 |> $b = $row |> for _ in range(2): |>> for $c in $b: |>>> $a ^= $c |>> $b = $masks"
    " |>> for $d, $e in zip(($a, 1), $row): |>>> $a += $d * $e" + _SEEN,
    "$b = [0, $big] |> $b[0] = $big |> $b.append($big) |> $a = sorted($b)[1]" + _SEEN,
    "$b = {$big, $big} |> $b.add($edge) |> $a = max($b) + len($b) + (state in $b)" + _SEEN,
    "$b = $masks if $test else $row |> $a = $b[state % 5] & $big" + _SEEN,
    "$a = 0 |> for $b in $rays[state % 3]: |>> for $c in $b: |>>> $a ^= $c - $big" + _SEEN,
    "total += $named.get($big, 5) + $named.get(state & $ones, 7) + ($big in $masks)",
]
# fmt: on
