mod differences;
mod edits;
mod far_grids;
mod ground;
mod places;
mod sphere;
mod streaming;
