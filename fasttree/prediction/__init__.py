"""From trees and a table to leaves or sums: `predictor` chooses the walk, `walkers` run it."""
