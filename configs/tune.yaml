# `replay` is the number of rows of our corpus for each of yours. They keep the encoders from forgetting.
encoder: {learning_rate: 5.0e-4, epochs: 3, replay: 0.35, frozen_layers: 8}
multilingual: {learning_rate: 3.0e-4, epochs: 1, replay: 0.5, frozen_layers: 6}
other_rows: 400
