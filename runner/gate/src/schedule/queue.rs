//! The scheduler's bookkeeping: which nodes are ready, which are blocked, and whose result is next.

use std::collections::BTreeSet;

/// Nodes are known by their index. `T` is what is reported of a node.
pub struct Queue<T> {
    /// Every node after its parents.
    order: Vec<usize>,
    nodes: Vec<Entry<T>>,
    /// The ranks of the nodes that wait for no other, and have not been taken.
    ready: BTreeSet<usize>,
    /// How many nodes at the start of the order have been released.
    released: usize,
}

struct Entry<T> {
    /// The node's position in the order.
    rank: usize,
    children: Vec<usize>,
    unfinished_parents: usize,
    /// Why the node may not be built: the refusal of a node upstream.
    blocked_by: Option<String>,
    is_finished: bool,
    result: Option<T>,
}

impl<T> Queue<T> {
    pub fn new(order: &[usize], children: impl Fn(usize) -> Vec<usize>) -> Self {
        let entry = |node| Entry {
            rank: 0,
            children: children(node),
            unfinished_parents: 0,
            blocked_by: None,
            is_finished: false,
            result: None,
        };
        let mut nodes: Vec<Entry<T>> = (0..order.len()).map(entry).collect();
        for (rank, &node) in order.iter().enumerate() {
            nodes[node].rank = rank;
            for child in nodes[node].children.clone() {
                nodes[child].unfinished_parents += 1;
            }
        }
        let roots = nodes.iter().filter(|node| node.unfinished_parents == 0);
        let ready = roots.map(|node| node.rank).collect();
        Self {
            order: order.to_vec(),
            nodes,
            ready,
            released: 0,
        }
    }

    /// The ready node that is first in the order.
    pub fn peek(&self) -> Option<usize> {
        self.ready.first().map(|rank| self.order[*rank])
    }

    /// Marks a ready node as being worked on.
    pub fn take(&mut self, node: usize) {
        self.ready.remove(&self.nodes[node].rank);
    }

    pub fn blocked_by(&self, node: usize) -> Option<&str> {
        self.nodes[node].blocked_by.as_deref()
    }

    /// Ends a node's turn. Its `refusal`, or else what blocked it, blocks its children.
    ///
    /// Returns the results that are now due: those with no unfinished node before them in the
    /// order.
    pub fn finish(&mut self, node: usize, result: Option<T>, refusal: Option<String>) -> Vec<T> {
        let entry = &mut self.nodes[node];
        entry.is_finished = true;
        entry.result = result;
        let cause = refusal.or(entry.blocked_by.take());
        for child in std::mem::take(&mut entry.children) {
            let child = &mut self.nodes[child];
            // Of several causes the least is kept, so that the report does not depend on timing.
            child.blocked_by = child
                .blocked_by
                .take()
                .into_iter()
                .chain(cause.clone())
                .min();
            child.unfinished_parents -= 1;
            if child.unfinished_parents == 0 {
                self.ready.insert(child.rank);
            }
        }
        let mut due = Vec::new();
        while let Some(&next) = self.order.get(self.released)
            && self.nodes[next].is_finished
        {
            due.extend(self.nodes[next].result.take());
            self.released += 1;
        }
        due
    }

    /// The results that wait behind a node which never ran, as after an interrupt, in order.
    pub fn into_unreleased(mut self) -> Vec<T> {
        self.order
            .iter()
            .filter_map(|node| self.nodes[*node].result.take())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nodes 3 and 1 feed 0, which feeds 4. Node 2 stands alone.
    fn queue() -> Queue<usize> {
        Queue::new(&[3, 1, 0, 4, 2], |node| match node {
            1 | 3 => vec![0],
            0 => vec![4],
            _ => Vec::new(),
        })
    }

    fn run(queue: &mut Queue<usize>, node: usize, refusal: Option<&str>) -> Vec<usize> {
        queue.take(node);
        queue.finish(node, Some(node), refusal.map(str::to_owned))
    }

    #[test]
    fn a_node_is_ready_only_once_all_its_parents_are_finished() {
        let mut queue = queue();
        assert_eq!(queue.peek(), Some(3));
        run(&mut queue, 3, None);
        queue.take(1);
        assert_eq!(queue.peek(), Some(2));
        queue.finish(1, None, None);
        assert_eq!(queue.peek(), Some(0));
    }

    #[test]
    fn results_are_released_in_order_however_the_nodes_finish() {
        let mut queue = queue();
        assert!(run(&mut queue, 2, None).is_empty());
        assert!(run(&mut queue, 1, None).is_empty());
        assert_eq!(run(&mut queue, 3, None), [3, 1]);
        queue.take(0);
        assert!(queue.finish(0, None, None).is_empty());
        assert_eq!(run(&mut queue, 4, None), [4, 2]);
        assert_eq!(queue.peek(), None);
    }

    #[test]
    fn a_refusal_blocks_all_that_is_downstream_with_the_same_cause_in_any_order() {
        for parents in [[1, 3], [3, 1]] {
            let mut queue = queue();
            for parent in parents {
                run(&mut queue, parent, Some(&format!("{parent} failed")));
            }
            assert_eq!(queue.blocked_by(0), Some("1 failed"));
            run(&mut queue, 0, None);
            assert_eq!(queue.blocked_by(4), Some("1 failed"));
            assert_eq!(queue.blocked_by(2), None);
        }
    }

    #[test]
    fn no_result_is_lost_behind_a_node_that_never_ran() {
        let mut queue = queue();
        run(&mut queue, 2, None);
        run(&mut queue, 1, None);
        assert_eq!(queue.into_unreleased(), [1, 2]);
    }
}
