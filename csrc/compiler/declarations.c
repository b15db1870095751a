#include "compiler/declarations.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A word, a number or one other character. At the end of the text it is empty.
typedef struct Token {
  const char *start, *end;
} Token;

typedef struct Scanner {
  const char *text, *end;
  const char *copied; // all before this is in `output`
  const char *parameters;
  uint32_t marker_count;
  Bytes *output;
} Scanner;

// <ctype.h> would follow the host's locale.
static bool is_letter(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         character == '_';
}

static bool is_in_word(char character) {
  return is_letter(character) || (character >= '0' && character <= '9');
}

// Passes over the directives that preprocessing leaves, such as `#line`.
static Token next(const Scanner *scanner, Token token) {
  const char *at = token.end;
  bool in_directive = false;
  for (; at < scanner->end && (in_directive || *at == '#' || *at == ' ' || *at == '\n'); at++) {
    in_directive = *at == '#' || (in_directive && *at != '\n');
  }
  const char *end = at + (at < scanner->end);
  while (end < scanner->end && is_in_word(*at) && is_in_word(*end)) {
    end++;
  }
  return (Token){at, end};
}

// Whether it is one of some characters.
static bool is(Token token, const char *marks) {
  return token.end > token.start && strchr(marks, *token.start);
}

static bool is_name(Token token) {
  return token.end > token.start && is_letter(*token.start);
}

// `words` has a space before and after each.
static bool is_among(Token token, const char *words) {
  size_t length = (size_t)(token.end - token.start);
  for (const char *at = strchr(words, ' '); at && length > 0; at = strchr(at + 1, ' ')) {
    if (strncmp(at + 1, token.start, length) == 0 && at[1 + length] == ' ') {
      return true;
    }
  }
  return false;
}

// The first of some characters from `token` on that is not within brackets, or else the bracket
// that closes those around it.
static Token find(const Scanner *scanner, Token token, const char *marks) {
  for (size_t depth = 0; token.end > token.start; token = next(scanner, token)) {
    if (depth == 0 && (is(token, marks) || is(token, ")]}"))) {
      break;
    }
    depth += is(token, "([{");
    depth -= is(token, ")]}");
  }
  return token;
}

static Token closing_of(const Scanner *scanner, Token bracket) {
  return find(scanner, next(scanner, bracket), "");
}

// What follows a name and the sizes after it, as in `a[2][3]`.
static Token after_sizes(const Scanner *scanner, Token name) {
  Token token = next(scanner, name);
  while (is(token, "[")) {
    token = next(scanner, closing_of(scanner, token));
  }
  return token;
}

// Says where a name stands as glslang does, by the latest `#line N "file"`.
static Status refuse_shadow(const Scanner *scanner, Token name) {
  static const char DIRECTIVE[] = "#line ";
  const char *at = name.start;
  long lines = 0;
  for (; at > scanner->text && strncmp(at, DIRECTIVE, strlen(DIRECTIVE)) != 0; at--) {
    lines += *at == '\n';
  }
  char *file = NULL;
  long line = strtol(at + strlen(DIRECTIVE), &file, 10) + lines - 1;
  file += strspn(file, " \"");
  return fail(ERROR_COMPILE,
              "%.*s:%ld: error: '%.*s' is a parameter, and a local variable cannot take its name",
              (int)strcspn(file, "\"\n"), file, line, (int)(name.end - name.start), name.start);
}

static void copy_until(Scanner *scanner, const char *end) {
  bytes_append(scanner->output, scanner->copied, (size_t)(end - scanner->copied));
  scanner->copied = end;
}

// Puts the marker after the name's sizes, in place of the rest of a declarator that ends at `end`.
static void mark(Scanner *scanner, Token name, const char *end) {
  uint32_t rank = 0;
  Token after = next(scanner, name);
  for (; is(after, "["); after = next(scanner, closing_of(scanner, after))) {
    if (is(next(scanner, after), "]")) {
      return; // only an initializer can give it a size
    }
    rank++;
  }
  copy_until(scanner, after.start);
  bytes_print(scanner->output, ", gpu_zero%" PRIu32 " = ", ++scanner->marker_count);
  bytes_append(scanner->output, name.start, (size_t)(name.end - name.start));
  while (rank-- > 0) {
    bytes_print(scanner->output, "[0]");
  }
  scanner->copied = end;
}

// Reads a list such as `a, b[2] = c, d`, and leaves `*token` after it.
static Status scan_declarators(Scanner *scanner, Token *token, bool in_body) {
  for (Token name = *token; is_name(name); name = next(scanner, *token)) {
    if (in_body && is_among(name, scanner->parameters)) {
      return refuse_shadow(scanner, name);
    }
    Token after = after_sizes(scanner, name);
    Token value = next(scanner, after);
    *token = find(scanner, after, ",;");
    // glslang would run the initializer `{}` only once for each call of the function.
    bool is_empty = is(after, "=") && is(value, "{") && is(next(scanner, value), "}");
    if (is(after, ",;") || is_empty) {
      mark(scanner, name, token->start);
    }
    if (!is(*token, ",")) {
      break;
    }
  }
  return OK;
}

// Within a function, only a declaration has two names side by side, unless the first is one of
// these.
static const char NOT_TYPES[] = " return else do case precise invariant highp mediump lowp ";

// Leaves `*token` at the brace that closes the function, from the one that opens it.
static Status scan_function(Scanner *scanner, Token *token, bool in_body) {
  const char *end = closing_of(scanner, *token).start;
  for (*token = next(scanner, *token); token->start < end; *token = next(scanner, *token)) {
    bool is_struct = is_among(*token, " struct ");
    if (is_struct) {
      *token = closing_of(scanner, find(scanner, *token, "{"));
    }
    if (is_struct || (is_name(*token) && !is_among(*token, NOT_TYPES))) {
      Token name = after_sizes(scanner, *token);
      if (is_name(name) && is(after_sizes(scanner, name), ",;=")) {
        *token = name;
        TRY(scan_declarators(scanner, token, in_body));
      }
    }
  }
  return OK;
}

Status declarations_mark(const Bytes *text, const char *parameters, Bytes *marked) {
  Scanner scanner = {text->data, text->data + text->size, text->data, parameters, 0, marked};
  Token name = {text->data, text->data};
  for (Token token = next(&scanner, name); token.end > token.start; token = next(&scanner, token)) {
    if (is(token, "(")) {
      token = closing_of(&scanner, token);
      if (is(next(&scanner, token), "{")) {
        token = next(&scanner, token);
        TRY(scan_function(&scanner, &token, is_among(name, " gpu_body ")));
      }
    }
    name = token;
  }
  copy_until(&scanner, scanner.end);
  return bytes_status(marked);
}
