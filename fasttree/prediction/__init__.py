"""From trees and a table to leaves or votes: `predictor` chooses the walk, `walkers` run it."""
