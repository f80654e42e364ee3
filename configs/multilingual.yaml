base: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
lora: {rank: 32, alpha: 64, first_layer: 0}
learning_rate: 8.0e-4
epochs: 3
lessons_per_step: 2
english_per_chinese: 0.7
distillation_weight: 2.0
save_steps: 40
