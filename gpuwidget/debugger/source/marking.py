"""Put the markers into one function. Its tokens are preprocessed, and are known to compile."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from gpuwidget.compiler.expansion import Token
from gpuwidget.debugger.source.brackets import Words
from gpuwidget.debugger.source.declarators import (
    NOT_NAMES,
    WITH_PARENTHESES,
    Declarator,
    declarators,
)
from gpuwidget.debugger.source.statements import Marks, Statement, Variable

_Scope: TypeAlias = dict[str, int]

_NO_CODE = {"typedef", "using", "static_assert", "namespace", "struct", "class", "union", "enum"}
_THIS = Declarator("*this", is_reference=True, is_initialised=True)


def marked(tokens: Sequence[Token], marks: Marks, has_this: bool) -> list[Token]:
    return _Marker([*_without_pragmas(tokens)], marks).function(has_this)


def _without_pragmas(tokens: Sequence[Token]) -> Iterable[Token]:
    """No marker may part one from its loop, and a debug build unrolls nothing anyway."""
    pending = iter(tokens)
    for token in pending:
        if token.text == "_Pragma":
            next(each for each in pending if each.text == ")")
        elif not token.text.startswith("#"):
            yield token


class _Marker:
    """Each method copies from `_at` onwards. Every branch and loop gets braces."""

    def __init__(self, tokens: list[Token], marks: Marks) -> None:
        self._tokens, self._marks = tokens, marks
        self._words = Words([token.text for token in tokens])
        self._written: list[Token] = []
        self._at, self._function = 0, ("", 0)
        self._open: Statement | None = None
        """The simple statement just before, whose step another on its line shares."""

    def function(self, has_this: bool) -> list[Token]:
        words, whole = self._words, range(len(self._tokens))
        start = words.find("template", whole) + 1
        start = words.after_template(start, whole.stop) or 0
        opening = next(
            at
            for at in words.outermost(range(start, whole.stop))
            if words[at] == "(" and words[at - 1] not in {*WITH_PARENTHESES, "decltype", "operator"}
        )
        named = min(words.find("operator", range(start, opening)), opening - 1)
        named -= words[named - 1] == "~"
        body = [*words.outermost(whole)][-1]
        name = "".join(
            " " * (at > named and words[at - 1].isidentifier() and words[at].isidentifier())
            + words[at]
            for at in range(named, opening)
        )
        found = [*[_THIS] * has_this, *self._parameters(opening)]
        self._body(name, range(named, words.after(opening)), body, found)
        return self._written

    def _parameters(self, opening: int) -> list[Declarator]:
        pieces = self._words.split(self._words.inside(opening), are_types=True)
        found = (each for piece in pieces for each in declarators(self._words, piece))
        return [each._replace(is_initialised=True) for each in found]

    def _body(self, name: str, head: range, body: int, parameters: list[Declarator]) -> None:
        outer, self._function = self._function, (name, len(self._marks.statements))
        self._copy_to(body + 1)
        number, scope = self._new_statement(head, {}), _Scope()
        self._write(f"gpuwidget_mark_call gpuwidget_this_call({number});")
        self._declare(parameters, scope, number)
        self._rest_of_block(scope)
        self._function = outer

    # Writing

    def _copy_to(self, stop: int) -> None:
        self._written += self._tokens[self._at : stop]
        self._at = stop

    def _write(self, text: str) -> None:
        beside = self._written[-1]
        self._written.append(Token(f"{text} ", beside.file, beside.line))

    def _new_statement(self, span: range, scope: _Scope, is_loop_test: bool = False) -> int:
        first, last = self._tokens[span.start], self._tokens[span.stop - 1]
        lines = range(first.line, max(first.line, last.line * (last.file == first.file)) + 1)
        statement = Statement(*self._function, first.file, lines, (*scope.values(),), is_loop_test)
        self._marks.statements.append(statement)
        self._open = None
        return len(self._marks.statements) - 1

    def _step(self, span: range, scope: _Scope, end: str = ";", is_loop_test: bool = False) -> int:
        number = self._new_statement(span, scope, is_loop_test)
        self._write(f"gpuwidget_mark_step({number}){end}")
        return number

    def _declare(self, found: Iterable[Declarator], scope: _Scope, statement: int) -> None:
        variables = self._marks.variables
        for name, is_reference, is_initialised in found:
            scope.pop(name, None)
            scope[name] = len(variables)
            self._write(f"gpuwidget_mark_declare({len(variables)}, {name});")
            starts_unset = not (is_initialised or is_reference)
            variables.append(Variable(name, statement, is_reference, starts_unset))
        self._marks.statements[statement].visible = (*scope.values(),)

    # Statements

    def _rest_of_block(self, scope: _Scope) -> None:
        while self._words[self._at] not in ("}", ""):
            self._statement(scope)
        self._copy_to(self._at + 1)
        self._open = None

    def _statement(self, scope: _Scope) -> None:
        words, at = self._words, self._at
        word = words[at]
        if word == ";":
            self._copy_to(at + 1)
        elif word == "{":
            self._copy_to(at + 1)
            self._rest_of_block({**scope})
        elif word == "[" and words[at + 1] == "[":
            self._at = words.after(at)
            self._statement(scope)
        elif word == "case" or (words[at + 1] == ":" and words[at + 2] != ":"):
            self._copy_to(words.find(":", range(at, len(words))) + 1)
            self._open = None
            self._write(";")
            if words[self._at] != "}":
                self._statement(scope)
        elif word in ("if", "switch", "while", "do", "for"):
            self._write("{")
            getattr(self, f"_{word}")({**scope})
            self._write("}")
            self._open = None
        else:
            self._simple(scope)

    def _simple(self, scope: _Scope) -> None:
        span = range(self._at, self._words.find(";", range(self._at, len(self._words))))
        found, first = declarators(self._words, span), self._tokens[span.start]
        if first.text in _NO_CODE and not found:
            self._copy_to(span.stop + 1)
            return
        statement, last_line = self._open, self._tokens[span.stop].line
        if statement and (statement.file, statement.lines.start) == (first.file, last_line):
            number = len(self._marks.statements) - 1
        else:
            number = self._step(span, scope)
        self._expression(span.stop + 1, scope)
        self._declare(found, scope, number)
        is_latest = number == len(self._marks.statements) - 1
        self._open = self._marks.statements[number] if is_latest else None

    def _branch(self, scope: _Scope, found: Sequence[Declarator] = (), statement: int = 0) -> None:
        """`found` is what the `statement` that leads here declares."""
        self._write("{")
        self._open, scope = None, {**scope}
        if found:
            self._declare(found, scope, statement)
        self._statement(scope)
        self._write("}")

    def _condition(self, scope: _Scope) -> tuple[list[Declarator], int]:
        """From the keyword to the closing parenthesis."""
        words = self._words
        opening = words.find("(", range(self._at, len(words)))
        number = self._step(range(self._at, words.after(opening)), scope)
        found = self._declared_by(words.inside(opening))
        if words[opening - 1] == "constexpr":
            self._copy_to(words.after(opening))
        else:
            self._expression(words.after(opening), scope)
        return found, number

    def _declared_by(self, condition: range) -> list[Declarator]:
        first = range(condition.start, self._words.find(";", condition))
        found = declarators(self._words, first)
        return [each for each in found if each.is_initialised or first != condition]

    def _if(self, scope: _Scope) -> None:
        found, number = self._condition(scope)
        self._branch(scope, found, number)
        if self._words[self._at] == "else":
            self._copy_to(self._at + 1)
            self._branch(scope, found, number)

    def _switch(self, scope: _Scope) -> None:
        self._condition(scope)
        self._branch(scope)

    def _while(self, scope: _Scope) -> None:
        if not (found := self._declared_by(self._words.inside(self._at + 1))):
            self._loop_body(self._test(scope), scope)
            return
        # A declaration is no expression, so no marker can come before it in the parentheses.
        head = range(self._at, self._words.after(self._at + 1))
        self._write("while (true) {")
        number = self._step(head, scope, "; if", is_loop_test=True)
        self._at += 1
        self._expression(head.stop, scope)
        self._loop_body(number, scope, found)
        self._write("else break; }")

    def _do(self, scope: _Scope) -> None:
        line = self._tokens[self._at].line
        self._copy_to(self._at + 1)
        self._branch(scope)
        # A macro's `do { ... } while (0)` is no loop.
        if self._words[self._at + 2] in ("0", "false") and self._words[self._at + 3] == ")":
            self._copy_to(self._at + 4)
        else:
            test = self._marks.statements[self._test(scope)]
            test.has_body_on_its_line = test.lines.start == line
        self._copy_to(self._at + 1)

    def _test(self, scope: _Scope) -> int:
        head = range(self._at, self._words.after(self._at + 1))
        self._copy_to(head.start + 2)
        number = self._step(head, scope, ", (", is_loop_test=True)
        self._expression(head.stop, scope)
        self._write(")")
        return number

    def _for(self, scope: _Scope) -> None:
        words, inside = self._words, self._words.inside(self._at + 1)
        head, first_end = range(self._at, inside.stop + 1), words.find(";", inside)
        number = self._step(head, scope)
        if first_end < inside.stop:
            # It moves out of the parentheses, so that markers can follow it.
            self._at = inside.start
            self._expression(first_end + 1, scope)
            self._declare(declarators(words, range(inside.start, first_end)), scope, number)
            self._write("for (")
        rest = range(first_end + 1, inside.stop) if first_end < inside.stop else inside
        if (test_end := words.find(";", rest)) == rest.stop:
            self._over_range(head, range(rest.start, words.find(":", rest)), scope)
            return
        self._write(";")
        self._expression(test_end + 1, scope)
        goes_on = test_end + 1 < inside.stop
        number = self._step(head, scope, ", (void)(" * goes_on, is_loop_test=True)
        self._expression(head.stop, scope)
        self._write(")" * goes_on)
        self._loop_body(number, scope)

    def _over_range(self, head: range, declaration: range, scope: _Scope) -> None:
        """The variable moves into the body, or else the turn before would seem to set it."""
        self._copy_to(declaration.start)
        self._write("auto&& gpuwidget_item")
        self._at = declaration.stop
        self._expression(head.stop, scope)
        self._write("{")
        number = self._step(head, scope)
        self._written += self._tokens[declaration.start : declaration.stop]
        self._write("= static_cast<decltype(gpuwidget_item)>(gpuwidget_item);")
        found = declarators(self._words, declaration)
        self._declare((each._replace(is_initialised=True) for each in found), scope, number)
        self._branch(scope)
        self._write("}")

    def _loop_body(self, test: int, scope: _Scope, found: Sequence[Declarator] = ()) -> None:
        statements = self._marks.statements
        self._branch(scope, found, test)
        last_line = statements[test].lines[-1]
        statements[test].has_body_on_its_line = any(
            each.lines.start == last_line for each in statements[test + 1 :]
        )

    # Lambdas

    def _expression(self, stop: int, scope: _Scope) -> None:
        words, at = self._words, self._at
        is_constant = words[at] == "constexpr" or words[at + 1] == "constexpr"
        while at < stop and not is_constant:
            if (body := self._body_of_lambda(at, stop)) is None:
                at += 1
                continue
            after = words.after(at)
            found = self._parameters(after) if words[after] == "(" else []
            taken = {each.name for each in found}
            found += (
                Declarator(name, False, True)
                for name in self._captured(at, body, scope)
                if name not in taken
            )
            self._body("lambda", range(at, body), body, found)
            at = self._at
        self._copy_to(stop)

    def _body_of_lambda(self, at: int, stop: int) -> int | None:
        words = self._words
        before = words[at - 1]
        is_subscript = before in (")", "]", ">") or before[-1:].isalnum() or before[-1:] in '_"'
        if words[at] != "[" or (is_subscript and before not in NOT_NAMES and at > self._at):
            return None
        body = words.find("{", range(at, stop))
        between = {words[each] for each in words.outermost(range(words.after(at), body))}
        return None if body == stop or between & {"constexpr", "=", ")", ";"} else body

    def _captured(self, at: int, body: int, scope: _Scope) -> list[str]:
        words = self._words
        has_default = words[at + 1] in ("&", "=") and words[at + 2] in (",", "]")
        named = words.inside(body if has_default else at)
        used = {words[each] for each in named if words[each - 1] not in (".", ":")}
        captures = words.split(words.inside(at))
        starts = (each.start + (words[each.start] == "&") for each in captures)
        made = [words[each] for each in starts if words[each + 1] == "="]
        return [*dict.fromkeys([*(name for name in scope if name in used), *made])]
