"""An elimination order with little fill: approximate minimum degree (Amestoy, Davis and Duff, 1996).

An eliminated vertex becomes a *clique*, which stands for all the edges among its neighbours, so the graph
never grows. Vertices with the same neighbours merge into one, whose weight counts them.
"""
from libc.stdint cimport int64_t
from simd cimport prefetch

cdef struct Node:
    int64_t start  # of its list: a vertex's cliques and then its neighbours, or a clique's members
    int64_t mark  # 0 once a clique has been absorbed
    int length, n_cliques
    int weight  # negated while in the newest clique; 0 once merged or eliminated
    int degree  # a bound for a vertex; for a clique, the weight of its members
    int before, after  # among vertices of one degree; in the newest clique, its hash and the next of that hash
    int parent  # the vertex or clique that took it in, or -1
    int pivots  # how many vertices were eliminated to form this clique

node_bytes = sizeof(Node)


cdef class Elimination:
    """`lists` starts with a symmetric graph without loops. Vertices of a degree above `crowded` are left out."""

    cdef Node* nodes
    cdef int* lists
    cdef int[::1] by_degree, by_hash, sequence
    cdef object memory
    cdef int n, lowest, mask
    cdef int64_t stamp
    cdef readonly int remaining, n_cliques
    cdef readonly int64_t end

    def __init__(
        self, const int64_t[::1] indptr, int crowded, unsigned char[::1] memory, int[::1] by_degree,
        int[::1] by_hash, int[::1] sequence,
    ):
        """`by_degree` (n + 1) and `by_hash` (a power of two) hold -1. `sequence` receives the cliques."""
        cdef int v, length
        self.memory, self.nodes = memory, <Node*> &memory[0]
        self.by_degree, self.by_hash, self.sequence = by_degree, by_hash, sequence
        self.n, self.mask, self.stamp = <int> indptr.shape[0] - 1, <int> by_hash.shape[0] - 1, 2
        self.end = indptr[self.n]
        for v in range(self.n):
            length = <int> (indptr[v + 1] - indptr[v])
            self.nodes[v] = Node(indptr[v], 1, length, 0, length <= crowded, length, -1, -1, -1, 0)
            if length <= crowded:
                self.remaining += 1
                self.enlist(v)

    def advance(self, int[::1] lists, int widest, int64_t work):
        """Eliminate until `work` is spent or `lists` may overflow. True once the rest is best left dense."""
        cdef int pivot
        cdef bint done = self.remaining == 0
        self.lists = &lists[0]
        with nogil:
            while not done and work > 0 and self.end + self.n <= lists.shape[0]:
                while self.by_degree[self.lowest] < 0:
                    self.lowest += 1
                pivot = self.by_degree[self.lowest]
                self.form_clique(pivot)
                self.update_members(pivot)
                self.merge_twins(pivot)
                self.close_clique(pivot)
                work -= self.nodes[pivot].length + 1
                done = self.nodes[pivot].degree >= min(widest, self.remaining // 2)
        return done

    def read(self, int[::1] parent, int[::1] pivots, int[::1] boundary):
        cdef int v
        for v in range(self.n):
            parent[v], pivots[v], boundary[v] = self.nodes[v].parent, self.nodes[v].pivots, self.nodes[v].degree

    cdef inline void enlist(self, int v) noexcept nogil:
        cdef Node* node = self.nodes + v
        node.before, node.after = -1, self.by_degree[node.degree]
        if node.after >= 0:
            self.nodes[node.after].before = v
        self.by_degree[node.degree] = v
        self.lowest = min(self.lowest, node.degree)

    cdef inline void take(self, int v) noexcept nogil:
        """Move a vertex from its degree's list to the newest clique."""
        cdef Node* node = self.nodes + v
        prefetch(self.lists + node.start)
        node.weight = -node.weight
        if node.after >= 0:
            self.nodes[node.after].before = node.before
        if node.before >= 0:
            self.nodes[node.before].after = node.after
        else:
            self.by_degree[node.degree] = node.after

    cdef inline void take_all(self, const int* vertices, int count) noexcept nogil:
        cdef int i
        for i in range(count):
            if self.nodes[vertices[i]].weight > 0:
                self.take(vertices[i])
                self.lists[self.end] = vertices[i]
                self.end += 1

    cdef inline void form_clique(self, int p) noexcept nogil:
        cdef Node* pivot = self.nodes + p
        cdef Node* clique
        cdef const int* own = self.lists + pivot.start
        cdef int i
        self.take(p)
        pivot.pivots, pivot.weight, pivot.start = -pivot.weight, 0, self.end
        for i in range(pivot.n_cliques):
            clique = self.nodes + own[i]
            if clique.mark:
                self.take_all(self.lists + clique.start, clique.length)
                clique.parent, clique.mark = p, 0
        self.take_all(own + pivot.n_cliques, pivot.length - pivot.n_cliques)
        pivot.length = <int> (self.end - pivot.start)

    cdef inline void update_members(self, int p) noexcept nogil:
        """Prune each member's list, and bound its degree outside the new clique."""
        cdef Node* nodes = self.nodes
        cdef Node* node
        cdef Node* other
        cdef const int* members = self.lists + nodes[p].start
        cdef int* own
        cdef int i, j, u, kept, n_cliques, weight
        cdef int64_t outside, mark, stamp = self.stamp
        cdef unsigned code
        # A clique's mark becomes the stamp plus its weight outside the new clique.
        for i in range(nodes[p].length):
            node = nodes + members[i]
            own, weight = self.lists + node.start, node.weight
            for j in range(node.n_cliques):
                other = nodes + own[j]
                mark = max(other.mark, stamp + other.degree if other.mark < stamp else 0) + weight
                other.mark = mark if other.mark else 0
        for i in range(nodes[p].length):
            node = nodes + members[i]
            own, kept, outside, code = self.lists + node.start, 0, 0, 0
            for j in range(node.n_cliques):
                u = own[j]
                mark = nodes[u].mark
                if mark == stamp:
                    nodes[u].parent, nodes[u].mark = p, 0
                own[kept] = u
                kept += mark > stamp
                outside += max(mark - stamp, 0)
                code += <unsigned> u * (mark > stamp)
            n_cliques = kept
            for j in range(node.n_cliques, node.length):
                u = own[j]
                weight = nodes[u].weight
                own[kept] = u
                kept += weight > 0
                outside += max(weight, 0)
                code += <unsigned> u * (weight > 0)
            if kept == 0:  # Nothing outside: it goes with the pivot.
                nodes[p].pivots -= node.weight
                node.parent, node.weight = p, 0
                continue
            # There is room for the new clique, since the pivot or one of its cliques has left the list.
            own[kept] = own[n_cliques]
            own[n_cliques] = p
            node.n_cliques, node.length = n_cliques + 1, kept + 1
            node.degree = <int> min(outside, node.degree)
            node.before = <int> (code & <unsigned> self.mask)
            node.after = self.by_hash[node.before]
            self.by_hash[node.before] = members[i]
        self.stamp += self.n + 1

    cdef inline void merge_twins(self, int p) noexcept nogil:
        cdef Node* nodes = self.nodes
        cdef int i, v, u
        for i in range(nodes[p].length):
            u = self.lists[nodes[p].start + i]
            if nodes[u].weight == 0:
                continue
            v = self.by_hash[nodes[u].before]
            self.by_hash[nodes[u].before] = -1
            while v >= 0:
                u = nodes[v].after if nodes[v].weight else -1
                while u >= 0:
                    if nodes[u].weight and self.same_lists(nodes + v, nodes + u):
                        nodes[v].weight += nodes[u].weight
                        nodes[u].parent, nodes[u].weight = v, 0
                    u = nodes[u].after
                v = nodes[v].after

    cdef inline bint same_lists(self, const Node* a, const Node* b) noexcept nogil:
        cdef int j
        if a.length != b.length or a.n_cliques != b.n_cliques:
            return False
        self.stamp += 1
        for j in range(a.length):
            self.nodes[self.lists[a.start + j]].mark = self.stamp - 1
        for j in range(b.length):
            if self.nodes[self.lists[b.start + j]].mark != self.stamp - 1:
                return False
        return True

    cdef inline void close_clique(self, int p) noexcept nogil:
        cdef Node* pivot = self.nodes + p
        cdef Node* node
        cdef int* members = self.lists + pivot.start
        cdef int i, kept = 0
        self.remaining -= pivot.pivots
        pivot.degree = 0
        for i in range(pivot.length):
            pivot.degree -= self.nodes[members[i]].weight
        for i in range(pivot.length):
            node = self.nodes + members[i]
            if node.weight:
                node.weight = -node.weight
                node.degree = min(node.degree + pivot.degree, self.remaining) - node.weight
                self.enlist(members[i])
                members[kept] = members[i]
                kept += 1
        pivot.length, self.end = kept, pivot.start + kept
        self.sequence[self.n_cliques] = p
        self.n_cliques += 1
