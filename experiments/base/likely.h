/* Hints for the layout of hot code. The only part of this folder that hooks may use. */
#pragma once

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
