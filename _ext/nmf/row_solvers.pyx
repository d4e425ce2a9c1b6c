"""The best non-negative coefficients of each row for any beta divergence, by Newton's method."""
from libc.math cimport NAN, fabs, pow
from active_set cimport ActiveSet, dot, minimize_quadratic, new_active_set, reals
from element cimport real, vec
from nmf_terms cimport divergence, positive, slope_weight, weighted
from pointers cimport scratch
from simd cimport *

cdef enum:
    WARM_UP_STEPS = 6
    MOST_NEWTON_STEPS = 200
    MOST_HALVINGS = 30
    HELD = 4  # vectors of sums that stay in registers

cdef struct Row:
    # The objective is the `weighted` divergence of x from w @ panel, plus linear @ w + l2 w @ w / 2.
    Py_ssize_t k
    Py_ssize_t n  # entries, padded to whole vectors with NaN in x and 0 in the panel
    const real* panel  # k x n
    real beta
    real l2
    real trust
    # One value for each entry.
    real* x
    real* model
    real* shift
    real* slope
    real* curvature
    # One value for each component.
    real* linear
    real* gradient
    real* target
    real* proposal
    real* direction
    real* dots  # in whole vectors
    real* second_dots
    Py_ssize_t* movable
    real* hessian
    ActiveSet active


cdef inline void combine_vectors(const Row* r, const real* w, Py_ssize_t first, int n_vecs, real* out) noexcept nogil:
    cdef vec sums[HELD]
    cdef Py_ssize_t j, v
    for v in range(n_vecs):
        sums[v] = splat(0)
    for j in range(r.k):
        for v in range(n_vecs):
            sums[v] += splat(w[j]) * load(r.panel + j * r.n + first + v * LANES)
    for v in range(n_vecs):
        store(out + first + v * LANES, sums[v])


cdef void combine(const Row* r, const real* w, real* out) noexcept nogil:
    """out = w @ panel."""
    cdef Py_ssize_t i
    if r.n < HELD * LANES:
        for i from 0 <= i < r.n by LANES:
            combine_vectors(r, w, i, 1, out)
    else:
        for i from 0 <= i < r.n by HELD * LANES:
            combine_vectors(r, w, min(i, r.n - HELD * LANES), HELD, out)


cdef void panel_dots(
    const Row* r, const real* first, const real* second, const Py_ssize_t* chosen, Py_ssize_t count, real* out,
    real* second_out,
) noexcept nogil:
    """out[c] = first . panel[chosen[c]] for c below `count`, and likewise for `second`. NULL chooses in order.

    Each load of the panel serves both, and the sums across lanes are made a vector at a time.
    """
    cdef const real* rows[LANES]
    cdef vec sums[2][LANES]
    cdef Py_ssize_t done, i, c
    if count == 1:
        rows[0] = r.panel + (chosen[0] if chosen else 0) * r.n
        out[0], second_out[0] = dot(first, rows[0], r.n), dot(second, rows[0], r.n)
        return
    for done from 0 <= done < count by LANES:
        for c in range(LANES):
            i = min(done + c, count - 1)
            rows[c] = r.panel + (chosen[i] if chosen else i) * r.n
            sums[0][c] = sums[1][c] = splat(0)
        for i from 0 <= i < r.n by LANES:
            for c in range(LANES):
                sums[0][c] += load(first + i) * load(rows[c] + i)
                sums[1][c] += load(second + i) * load(rows[c] + i)
        store(out + done, total_of_each(sums[0]))
        store(second_out + done, total_of_each(sums[1]))


cdef real misfit(const Row* r, real step, real trust) noexcept nogil:
    """The divergence at model + step * shift."""
    cdef vec x, y, terms = splat(0)
    cdef Py_ssize_t i
    for i from 0 <= i < r.n by LANES:
        x, y = load(r.x + i), positive(load(r.model + i) + splat(step) * load(r.shift + i))
        terms += weighted(x, divergence(absolute(x), y, slope_weight(y, r.beta), r.beta), trust)
    return total(terms)


cdef bint start(Row* r, real* w) noexcept nogil:
    """Equal shares, then a few multiplicative updates. False if the row holds nothing to explain."""
    cdef Py_ssize_t i, j, _
    cdef vec x, y, weight, mass = splat(0), cover = splat(0)
    cdef real ratio, exponent = 1 / (2 - r.beta) if r.beta < 1 else 1 / max(r.beta - 1, 1)
    for j in range(r.k):
        w[j] = 1
    combine(r, w, r.model)
    for i from 0 <= i < r.n by LANES:
        # No coefficient changes the loss of an entry that every component leaves at zero.
        x, y = load(r.x + i), load(r.model + i)
        mass += weighted(x, where_less(splat(0), y, absolute(x), splat(0)), r.trust)
        cover += weighted(x, y, r.trust)
        store(r.shift + i, splat(0))
    for j in range(r.k):
        w[j] = total(mass) / total(cover) if total(mass) > 0 else 0
    for _ in range(WARM_UP_STEPS if total(mass) > 0 else 0):
        combine(r, w, r.model)
        for i from 0 <= i < r.n by LANES:
            x, y = load(r.x + i), positive(load(r.model + i))
            weight = slope_weight(y, r.beta)
            store(r.slope + i, weighted(x, absolute(x) / y * weight, r.trust))
            store(r.curvature + i, weighted(x, weight, r.trust))
        panel_dots(r, r.slope, r.curvature, NULL, r.k, r.dots, r.second_dots)
        for j in range(r.k):
            ratio = r.dots[j] / max(r.second_dots[j] + r.linear[j] + r.l2 * w[j], REAL_TINY)
            w[j] *= ratio if exponent == 1 else pow(ratio, exponent)
    combine(r, w, r.model)
    return total(mass) > 0


cdef real differentiate(Row* r, const real* w) noexcept nogil:
    """Fill the gradient and each entry's curvature. Returns the scale of the loss, the sum of y^beta."""
    cdef Py_ssize_t i, j
    cdef vec x, y, weight, ratio, bend, size = splat(0)
    for i from 0 <= i < r.n by LANES:
        x, y = load(r.x + i), positive(load(r.model + i))
        weight, ratio = slope_weight(y, r.beta), absolute(x) / y
        # Outside 1 <= beta <= 2 the divergence has concave parts, which count as flat.
        bend = maximum(splat(r.beta - 1) + splat(2 - r.beta) * ratio, splat(0))
        store(r.slope + i, weighted(x, weight - weight * ratio, r.trust))
        store(r.curvature + i, weighted(x, minimum(weight / y * bend, splat(1e200)), r.trust))
        size += weighted(x, weight * y, r.trust)
    for j in range(r.k):
        r.gradient[j] = dot(r.panel + j * r.n, r.slope, r.n) + r.linear[j] + r.l2 * w[j]
    return total(size)


cdef void newton_direction(Row* r, const real* w) noexcept nogil:
    """The step to the minimum of the quadratic model, over the coordinates that are not held at zero."""
    cdef Py_ssize_t size = 0, a, later, i, j
    cdef const real* rows[2]
    for j in range(r.k):
        r.direction[j] = 0
        if w[j] > 0 or r.gradient[j] < 0:
            r.movable[size], r.proposal[size] = j, w[j]
            size += 1
    for a from 0 <= a < size by 2:
        later = min(a + 1, size - 1)
        rows[0], rows[1] = r.panel + r.movable[a] * r.n, r.panel + r.movable[later] * r.n
        for i from 0 <= i < r.n by LANES:
            store(r.slope + i, load(r.curvature + i) * load(rows[0] + i))
            store(r.shift + i, load(r.curvature + i) * load(rows[1] + i))
        panel_dots(r, r.slope, r.shift, r.movable, later + 1, r.dots, r.second_dots)
        for j in range(later + 1):
            r.hessian[a * size + j] = r.hessian[j * size + a] = r.dots[j]
            r.hessian[later * size + j] = r.hessian[j * size + later] = r.second_dots[j]
    for a in range(size):
        # Damping keeps the matrix definite and does not move the minimum.
        r.hessian[a * size + a] = r.hessian[a * size + a] * (1 + 1e-9) + r.l2
        r.target[a] = dot(r.hessian + a * size, r.proposal, size) - r.gradient[r.movable[a]]
    for a in range(size):
        # Most coordinates of the first guess belong at zero, and each would cost a factorisation to drop.
        if r.proposal[a] * r.hessian[a * size + a] <= r.gradient[r.movable[a]]:
            r.proposal[a] = 0
    minimize_quadratic(&r.active, r.hessian, r.target, r.proposal, size)
    for a in range(size):
        r.direction[r.movable[a]] = r.proposal[a] - w[r.movable[a]]


cdef real longest_step(const Row* r) noexcept nogil:
    """No positive entry's model may fall below a tenth: near a pole, Newton's method only doubles it back."""
    cdef Py_ssize_t i
    cdef vec share, fall = splat(0.9)
    cdef real worst = 0
    if r.beta >= 2:
        return 1
    for i from 0 <= i < r.n by LANES:
        share = -load(r.shift + i) / positive(load(r.model + i))
        fall = maximum(where_less(splat(0), absolute(load(r.x + i)), share, fall), fall)
    for i in range(LANES):
        worst = max(worst, lane(fall, i))
    return 0.9 / worst


cdef real solve(Row* r, real* w) noexcept nogil:
    """Projected Newton steps with a backtracking search. Returns the divergence without the guesses."""
    cdef Py_ssize_t j, _step, _halving
    cdef real loss, trial = 0, scale, descent, step, penalty_slope, penalty_bend
    cdef bint solvable = start(r, w)
    loss = misfit(r, 0, r.trust)
    for _step in range(MOST_NEWTON_STEPS if solvable else 0):
        scale = differentiate(r, w) + dot(r.linear, w, r.k)
        newton_direction(r, w)
        combine(r, r.direction, r.shift)
        descent = dot(r.gradient, r.direction, r.k)
        penalty_slope = dot(r.linear, r.direction, r.k) + r.l2 * dot(w, r.direction, r.k)
        penalty_bend = r.l2 * dot(r.direction, r.direction, r.k) / 2
        step = longest_step(r)
        for _halving in range(MOST_HALVINGS):
            trial = misfit(r, step, r.trust)
            if (
                trial - loss + step * (penalty_slope + step * penalty_bend)
                <= 1e-4 * step * descent + 1e-14 * (scale + fabs(loss))
            ):
                break
            step /= 2
        else:
            break
        for j in range(r.k):
            w[j] = max(w[j] + step * r.direction[j], 0)
        combine(r, w, r.model)
        loss = trial
        if -descent <= 1e-13 * scale:
            break
    return misfit(r, 0, 0) if r.trust else loss


cdef Row new_row(list owner, Py_ssize_t k, Py_ssize_t n, real beta, real l2) except *:
    """With room for n entries, a multiple of LANES."""
    cdef Row r
    r.k, r.n, r.beta, r.l2, r.trust = k, n, beta, l2, 0
    r.x, r.model, r.shift = reals(owner, n), reals(owner, n), reals(owner, n)
    r.slope, r.curvature = reals(owner, n), reals(owner, n)
    r.linear, r.gradient, r.target = reals(owner, k), reals(owner, k), reals(owner, k)
    r.proposal, r.direction, r.hessian = reals(owner, k), reals(owner, k), reals(owner, k * k)
    r.dots, r.second_dots = reals(owner, k + LANES), reals(owner, k + LANES)
    r.active, r.movable = new_active_set(owner, k), <Py_ssize_t*> scratch(owner, k, sizeof(Py_ssize_t))
    return r


def newton_dense(
    const real[:, ::1] X, const real[:, ::1] components, real beta, real trust, real l1, real l2,
    real[:, ::1] W,
):
    """Fill W with the minimum of each row's penalised divergence, and return that of the known entries.

    `components` is padded with zeros to whole vectors.
    """
    cdef list owner = []
    cdef Row r = new_row(owner, W.shape[1], components.shape[1], beta, l2)
    cdef Py_ssize_t row, i
    cdef real loss = 0
    r.panel, r.trust = &components[0, 0], trust
    with nogil:
        for i in range(r.k):
            r.linear[i] = l1
        for i in range(r.n):
            r.x[i] = NAN
        for row in range(X.shape[0]):
            for i in range(X.shape[1]):
                r.x[i] = X[row, i]
            loss += solve(&r, &W[row, 0])
    return loss


def newton_sparse(
    const index_t[::1] indptr, const index_t[::1] indices, const real[::1] data,
    const real[:, ::1] by_feature, const real[::1] sums, real l1, real l2, real[:, ::1] W,
):
    """`newton_dense` for the Kullback-Leibler divergence of CSR rows, whose zeros add only a linear term.

    `by_feature` is the components transposed, and `sums` their sums.
    """
    cdef Py_ssize_t longest = 0, row, count, i, j
    for row in range(W.shape[0]):
        longest = max(longest, <Py_ssize_t> (indptr[row + 1] - indptr[row]))
    cdef list owner = []
    cdef Row r = new_row(owner, W.shape[1], (longest + LANES - 1) // LANES * LANES, 1, l2)
    cdef real* panel = reals(owner, r.k * r.n)
    cdef real loss = 0
    r.panel = panel
    with nogil:
        for row in range(W.shape[0]):
            count = indptr[row + 1] - indptr[row]
            r.n = (count + LANES - 1) // LANES * LANES
            for j in range(r.k):
                r.linear[j] = sums[j]
            for i in range(count):
                r.x[i] = data[indptr[row] + i]
                for j in range(r.k):
                    panel[j * r.n + i] = by_feature[indices[indptr[row] + i], j]
                    r.linear[j] -= panel[j * r.n + i]
            for i in range(count, r.n):
                r.x[i] = NAN
                for j in range(r.k):
                    panel[j * r.n + i] = 0
            for j in range(r.k):
                r.linear[j] = max(r.linear[j], 0) + l1
            loss += solve(&r, &W[row, 0])
            for j in range(r.k):
                loss += (r.linear[j] - l1) * W[row, j]
    return loss
