//! Lays the models out from left to right, each after those that it reads.

use serde::Serialize;

const WIDTH: usize = 170;
const HEIGHT: usize = 26;
const COLUMN: usize = WIDTH + 44;
const ROW: usize = HEIGHT + 8;
/// A taller layer goes on in a further column.
const MAX_ROWS: usize = 64;
const MAX_LABEL_CHARS: usize = 20;

pub struct Model<'a> {
    pub name: &'a str,
    pub status: &'static str,
    /// Positions in the list of models, all before this one's.
    pub parents: Vec<usize>,
}

#[derive(Serialize)]
pub struct Drawing<'a> {
    width: usize,
    height: usize,
    node_size: [usize; 2],
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Node<'a> {
    name: &'a str,
    label: String,
    status: &'static str,
    x: usize,
    y: usize,
}

#[derive(Serialize)]
struct Edge {
    path: String,
    /// Whether a failure spread along it.
    blocks: bool,
}

pub fn draw<'a>(models: &[Model<'a>]) -> Drawing<'a> {
    let places = places(models);
    let node = |(model, &(x, y)): (&Model<'a>, _)| {
        // The end of a name tells more than its schema does.
        let extra = model.name.chars().count().saturating_sub(MAX_LABEL_CHARS);
        let label = if extra > 0 {
            format!("…{}", String::from_iter(model.name.chars().skip(extra + 1)))
        } else {
            model.name.to_owned()
        };
        Node {
            name: model.name,
            label,
            status: model.status,
            x,
            y,
        }
    };
    let edges = models.iter().zip(&places).flat_map(|(model, &(x, y))| {
        let places = &places;
        model.parents.iter().map(move |&parent| {
            let from_x = places[parent].0 + WIDTH;
            let from_y = places[parent].1 + HEIGHT / 2;
            let to_y = y + HEIGHT / 2;
            let middle = (from_x + x) / 2;
            Edge {
                path: format!("M{from_x} {from_y}C{middle} {from_y} {middle} {to_y} {x} {to_y}"),
                blocks: model.status == "skipped"
                    && ["error", "failed", "skipped"].contains(&models[parent].status),
            }
        })
    });
    Drawing {
        width: places
            .iter()
            .map(|(x, _)| x + WIDTH)
            .max()
            .unwrap_or_default(),
        height: places
            .iter()
            .map(|(_, y)| y + HEIGHT)
            .max()
            .unwrap_or_default(),
        node_size: [WIDTH, HEIGHT],
        nodes: models.iter().zip(&places).map(node).collect(),
        edges: edges.collect(),
    }
}

/// Each model's top left corner. Within a layer, models are in the order of their parents, so that
/// few edges cross.
fn places(models: &[Model]) -> Vec<(usize, usize)> {
    let mut depths: Vec<usize> = Vec::new();
    let mut layers: Vec<Vec<usize>> = Vec::new();
    for (id, model) in models.iter().enumerate() {
        let depth = model
            .parents
            .iter()
            .map(|parent| depths[*parent] + 1)
            .max()
            .unwrap_or_default();
        layers.resize(layers.len().max(depth + 1), Vec::new());
        layers[depth].push(id);
        depths.push(depth);
    }
    let mut places = vec![(0, 0); models.len()];
    let mut column = 0;
    for mut layer in layers {
        layer.sort_by_cached_key(|id| {
            let parents = &models[*id].parents;
            parents
                .iter()
                .map(|parent| places[*parent].1)
                .sum::<usize>()
                / parents.len().max(1)
        });
        let columns = layer.len().div_ceil(MAX_ROWS);
        for ids in layer.chunks(layer.len().div_ceil(columns)) {
            for (row, id) in ids.iter().enumerate() {
                places[*id] = (column * COLUMN, row * ROW);
            }
            column += 1;
        }
    }
    places
}
