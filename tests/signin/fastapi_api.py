"""A FastAPI service with the framework's own password flow, and tokens that live 20 seconds."""

import sys
import time
from typing import Annotated

import jwt
import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException
from fastapi.security import OAuth2PasswordBearer, OAuth2PasswordRequestForm
from pydantic import BaseModel

KEY = "a key for a test, long enough to sign with"
app, tasks = FastAPI(), {}


class Task(BaseModel):
    title: str
    hours: int = 1


def user(token: Annotated[str, Depends(OAuth2PasswordBearer(tokenUrl="token"))]):
    try:
        return jwt.decode(token, KEY, ["HS256"])["sub"]
    except jwt.InvalidTokenError:
        raise HTTPException(401) from None


def task(id: int):
    if id not in tasks:
        raise HTTPException(404)
    return tasks[id]


@app.post("/token")
def sign_in(form: Annotated[OAuth2PasswordRequestForm, Depends()]):
    if (form.username, form.password) != ("alice", "correct-horse-battery"):
        raise HTTPException(401, "Incorrect username or password")
    return {
        "access_token": jwt.encode({"sub": "alice", "exp": int(time.time()) + 20}, KEY),
        "token_type": "bearer",
    }


signed_in = APIRouter(dependencies=[Depends(user)])


@signed_in.get("/me")
def me(name: Annotated[str, Depends(user)]):
    return {"name": name}


@signed_in.get("/tasks")
def listing():
    return list(tasks.values())


@signed_in.get("/report")
def report(days: int = 5):
    """Its one defect is a division by zero."""
    return {"tasks_a_day": len(tasks) // days}


@signed_in.post("/tasks", status_code=201)
async def create(new: Task):
    id = max(tasks, default=0) + 1
    return tasks.setdefault(id, {"id": id, **new.model_dump()})


@signed_in.get("/tasks/{id}")
def read(found: Annotated[dict, Depends(task)]):
    return found


@signed_in.put("/tasks/{id}")
def replace(found: Annotated[dict, Depends(task)], new: Task):
    found.update(new.model_dump())
    return found


@signed_in.delete("/tasks/{id}", status_code=204)
def remove(found: Annotated[dict, Depends(task)]):
    tasks.pop(found["id"], None)


app.include_router(signed_in)
uvicorn.run(app, port=int(sys.argv[1]))
