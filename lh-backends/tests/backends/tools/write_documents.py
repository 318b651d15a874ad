"""Writes sample documents into the working folder."""

import datetime

import docx
import openpyxl
import pptx
from reportlab.pdfgen.canvas import Canvas

document = docx.Document()
document.add_heading("花语 & roses", level=2)
document.add_paragraph("Red", style="List Bullet")
for cell, text in zip(document.add_table(rows=1, cols=2).rows[0].cells, "ab"):
    cell.text = text
document.save("a.docx")

deck = pptx.Presentation()
for title in ["Moved to the end", "First"]:
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = title
slide.notes_slide.notes_text_frame.text = "Speak up"
deck.slides._sldIdLst.append(deck.slides._sldIdLst[0])
deck.save("a.pptx")

book = openpyxl.Workbook()
book.active.append(["name", None, 2.5, datetime.date(2026, 1, 2), "=C1*2"])
book.active["B1000000"] = "far"
book.save("a.xlsx")

for name, password in [("a.pdf", None), ("locked.pdf", "secret")]:
    canvas = Canvas(name, encrypt=password)
    for text in ["Page one", "Page two"]:
        canvas.drawString(100, 700, text)
        canvas.showPage()
    canvas.save()

canvas = Canvas("endless.pdf")
canvas.beginForm("itself")
canvas.doForm("itself")
canvas.endForm()
canvas.doForm("itself")
canvas.save()
