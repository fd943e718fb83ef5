//! Ordering, reachability and cycles, for any graph whose nodes are numbered from 0.
//!
//! petgraph's `toposort` cannot break ties by number, and its walks need the whole graph up front.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use petgraph::graph::{DiGraph, NodeIndex};

/// The nodes `0..count`, each after its parents and otherwise lowest first.
///
/// A node in a cycle, or downstream of one, is left out. Every parent must be below `count`.
pub fn topological_order<Parents: IntoIterator<Item = usize>>(
    count: usize,
    parents: impl Fn(usize) -> Parents,
) -> Vec<usize> {
    let mut children = vec![Vec::new(); count];
    let mut unplaced_parents = vec![0_usize; count];
    let mut ready = BinaryHeap::new();
    for (node, unplaced) in unplaced_parents.iter_mut().enumerate() {
        for parent in parents(node) {
            children[parent].push(node);
            *unplaced += 1;
        }
        if *unplaced == 0 {
            ready.push(Reverse(node));
        }
    }
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &child in &children[node] {
            unplaced_parents[child] -= 1;
            if unplaced_parents[child] == 0 {
                ready.push(Reverse(child));
            }
        }
    }
    order
}

/// The `starts`, and all that `next` leads to from them. `next` is called once for each.
pub fn reachable<Key: Ord + Clone, Next: IntoIterator<Item = Key>>(
    starts: impl IntoIterator<Item = Key>,
    mut next: impl FnMut(&Key) -> Next,
) -> BTreeSet<Key> {
    let mut reached = BTreeSet::new();
    let mut waiting = Vec::from_iter(starts);
    while let Some(key) = waiting.pop() {
        if reached.insert(key.clone()) {
            waiting.extend(next(&key));
        }
    }
    reached
}

/// One cycle from each strongly connected component that has any.
///
/// In a cycle each node is followed by a parent of its own, and the first is repeated at the end.
pub fn cycles<Parents: IntoIterator<Item = usize>>(
    count: usize,
    parents: impl Fn(usize) -> Parents,
) -> Vec<Vec<usize>> {
    let mut edges = DiGraph::<(), ()>::new();
    let nodes: Vec<NodeIndex> = (0..count).map(|_| edges.add_node(())).collect();
    for &node in &nodes {
        for parent in parents(node.index()) {
            edges.add_edge(nodes[parent], node, ());
        }
    }
    let mut cycles = Vec::new();
    for component in petgraph::algo::kosaraju_scc(&edges) {
        let members = component.into_iter().map(NodeIndex::index).collect();
        cycles.extend(cycle_among(&members, &parents));
    }
    cycles
}

/// Follows parents within a component until a node repeats. `None` for a lone node with no loop.
fn cycle_among<Parents: IntoIterator<Item = usize>>(
    members: &BTreeSet<usize>,
    parents: impl Fn(usize) -> Parents,
) -> Option<Vec<usize>> {
    let mut path = Vec::new();
    let mut visited = BTreeSet::new();
    let mut node = *members.first()?;
    while visited.insert(node) {
        path.push(node);
        node = parents(node)
            .into_iter()
            .filter(|parent| members.contains(parent))
            .min()?;
    }
    let start = path.iter().position(|passed| *passed == node)?;
    path.push(node);
    Some(path.split_off(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(parents: &[&[usize]]) -> Vec<usize> {
        topological_order(parents.len(), |node| parents[node].to_vec())
    }

    #[test]
    fn a_node_follows_its_parents_and_otherwise_keeps_its_place() {
        assert_eq!(order(&[&[], &[], &[]]), [0, 1, 2]);
        assert_eq!(order(&[&[2], &[], &[], &[]]), [1, 2, 0, 3]);
        assert_eq!(order(&[&[1, 2, 2], &[3], &[3], &[]]), [3, 1, 2, 0]);
    }

    #[test]
    fn a_cycle_and_what_reads_it_are_left_out_of_the_order() {
        assert_eq!(order(&[&[1], &[0], &[1], &[]]), [3]);
    }

    #[test]
    fn each_cycle_is_found_once_without_the_path_that_leads_to_it() {
        let parents: [&[usize]; 6] = [&[2], &[0, 2], &[3], &[1, 2], &[4], &[0]];
        let mut found = cycles(parents.len(), |node| parents[node].to_vec());
        found.sort();
        assert_eq!(found, [vec![0, 2, 3, 1, 0], vec![4, 4]]);
        let parents: [&[usize]; 4] = [&[1], &[2], &[1, 3], &[0]];
        assert_eq!(cycles(4, |node| parents[node].to_vec()), [[1, 2, 1]]);
    }

    #[test]
    fn a_walk_ends_in_a_cycle() {
        let reached = reachable([2], |node: &usize| [(node + 2) % 6]);
        assert_eq!(Vec::from_iter(reached), [0, 2, 4]);
    }
}
