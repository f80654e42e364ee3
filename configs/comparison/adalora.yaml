base: HuggingFaceTB/SmolLM2-135M-Instruct
layout: blocks
data: {corpus: 8000, generated: 10000}
lora: {rank: 24, alpha: 48, dropout: 0}
learning_rate: 3.0e-3
epochs: 2
lessons_per_step: 2
lesson_rows: 32
shortlist: 30
validation_lessons: 32
save_steps: 500
# From lora.rank down to target_rank on average. warm_up and final are shares of the run without pruning.
adalora: {target_rank: 16, warm_up: 0.15, final: 0.3, prunings: 20, orthogonality: 0.1}
shortlist_base: sentence-transformers/all-mpnet-base-v2
