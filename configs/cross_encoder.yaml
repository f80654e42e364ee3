base: cross-encoder/ms-marco-MiniLM-L6-v2
lora: {rank: 32, alpha: 64}
learning_rate: 5.0e-4
lesson_rows: 32
shortlist: 4
