-- An estimate is here only where it has a value, and its counter was not asked for.
CREATE VIEW kernel_metrics AS
SELECT *, false AS is_estimated FROM stored.kernel_metrics
UNION ALL
SELECT *, true FROM stored.estimated_metrics ANTI JOIN stored.kernel_metrics USING (kernel_id, metric)
WHERE value IS NOT NULL;

CREATE VIEW estimated_metrics AS SELECT * FROM stored.estimated_metrics;
CREATE VIEW measurements AS SELECT * FROM stored.measurements;

CREATE VIEW instructions AS
SELECT m.kernel_id, i.pc_offset, i.sass, l.file, l.line, i.ptx, i.ptx_line
FROM stored.measurements m
JOIN stored.instructions i ON i.code_id = m.code_id
LEFT JOIN stored.instruction_lines l
  ON l.code_id = i.code_id AND l.pc_offset = i.pc_offset AND l.depth = 0;

CREATE VIEW instruction_metrics AS
SELECT v.kernel_id, v.pc_offset, i.sass, i.file, i.line, v.metric, v.value
FROM stored.instruction_metrics v
LEFT JOIN instructions i ON i.kernel_id = v.kernel_id AND i.pc_offset = v.pc_offset;

CREATE VIEW estimated_instruction_metrics AS
SELECT v.kernel_id, v.pc_offset, i.sass, i.file, i.line, v.metric, v.value
FROM stored.estimated_instruction_metrics v
LEFT JOIN instructions i ON i.kernel_id = v.kernel_id AND i.pc_offset = v.pc_offset;

CREATE VIEW estimated_arrays AS SELECT * FROM stored.estimated_arrays;

CREATE VIEW unknown_instructions AS SELECT * FROM stored.unknown_instructions;
